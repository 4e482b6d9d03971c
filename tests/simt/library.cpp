// Stands where kernels/cuda/vendor/library.cpp would.
#include "simt/vendor.h"

namespace qflint::kernels::cuda {

Library::Library(const std::string& /*name*/, int /*major*/) {
  static simt::Symbols symbols = [] {
    simt::Symbols all = simt::cublas_symbols();
#ifdef SIMT_CUDNN
    all.merge(simt::cudnn_symbols());
#endif
    return all;
  }();
  handle_ = &symbols;
}

void* Library::address(const char* symbol) const {
  return static_cast<simt::Symbols*>(handle_)->at(symbol);
}

}  // namespace qflint::kernels::cuda
