#include "kernels/cuda/runtime.h"

#include "core/require.h"

namespace qflint::kernels::cuda {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  fail("CUDA could not {}: {} (error {})", action, cudaGetErrorString(status),
       static_cast<int>(status));
}

}  // namespace qflint::kernels::cuda
