// Stands where kernels/cuda/vendor/library.cpp would.
#include <cuda.h>

#include "simt/simt.h"
#include "simt/vendor.h"

namespace qflint::kernels::cuda {
namespace {

CUresult get_context_state(CUdevice gpu, unsigned* /*flags*/, int* active) {
  *active = simt::has_context(gpu) ? 1 : 0;
  return CUDA_SUCCESS;
}

}  // namespace

Library::Library(const std::string& /*name*/, int /*major*/) {
  static simt::Symbols symbols = [] {
    simt::Symbols all = simt::cublas_symbols();
    all.insert(SIMT_SYMBOL(cuDevicePrimaryCtxGetState, get_context_state));
#ifdef SIMT_CUDNN
    all.merge(simt::cudnn_symbols());
#endif
#ifdef SIMT_NCCL
    all.merge(simt::nccl_symbols());
#endif
    return all;
  }();
  handle_ = &symbols;
}

void* Library::address(const char* symbol) const {
  return static_cast<simt::Symbols*>(handle_)->at(symbol);
}

}  // namespace qflint::kernels::cuda
