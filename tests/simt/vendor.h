// Stand-ins for the few functions of cuBLAS, cuDNN and NCCL that qflint calls: plain loops that
// follow NVIDIA's definitions. They check how arguments are mapped, not the libraries.
#pragma once

#include <map>
#include <string>

#include "kernels/cuda/vendor/library.h"

namespace simt {

using Symbols = std::map<std::string, void*>;

Symbols cublas_symbols();
Symbols cudnn_symbols();
Symbols nccl_symbols();

/// The cast holds a stand-in to the type in NVIDIA's header.
#define SIMT_SYMBOL(function, ...) \
  { QFLINT_QUOTE(function), reinterpret_cast<void*>(static_cast<decltype(&function)>(__VA_ARGS__)) }

}  // namespace simt
