#include <cublas_v2.h>

#include "simt/machine.h"
#include "simt/vendor.h"

struct cublasContext {  // NOLINT(readability-identifier-naming)
  cudaStream_t stream = nullptr;
  void* workspace = nullptr;
};

namespace simt {
namespace {

/// C = alpha op(A) op(B) + beta C, all column-major. C is not read if beta is 0.
cublasStatus_t sgemm(cublasHandle_t handle, cublasOperation_t a_form, cublasOperation_t b_form,
                     int m, int n, int k, const float* alpha, const float* a, int lda,
                     const float* b, int ldb, const float* beta, float* c, int ldc) {
  const bool plain_a = a_form == CUBLAS_OP_N;
  const bool plain_b = b_form == CUBLAS_OP_N;
  if (lda < (plain_a ? m : k) || ldb < (plain_b ? k : n) || ldc < m ||
      handle->workspace == nullptr) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  // Any matmul might be the first to use its kernel, and allocate.
  if (capture_mode != cudaStreamCaptureModeRelaxed && Locked()->breaks_capture()) {
    return CUBLAS_STATUS_NOT_INITIALIZED;
  }
  const cudaError_t status = Locked()->submit(handle->stream, [=, scale = *alpha, keep = *beta] {
    for (int j = 0; j < n; ++j) {
      for (int i = 0; i < m; ++i) {
        float sum = 0;
        for (int l = 0; l < k; ++l) {
          sum += a[plain_a ? i + l * lda : l + i * lda] * b[plain_b ? l + j * ldb : j + l * ldb];
        }
        c[i + j * ldc] = scale * sum + (keep == 0 ? 0 : keep * c[i + j * ldc]);
      }
    }
  });
  return status == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

cublasStatus_t create(cublasHandle_t* handle) {
  *handle = new cublasContext();
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t destroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t set_stream(cublasHandle_t handle, cudaStream_t stream) {
  *handle = {.stream = stream, .workspace = nullptr};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t set_workspace(cublasHandle_t handle, void* workspace, std::size_t /*bytes*/) {
  handle->workspace = workspace;
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

Symbols cublas_symbols() {
  return {SIMT_SYMBOL(cublasGetStatusString, [](cublasStatus_t) { return "the emulator refused"; }),
          SIMT_SYMBOL(cublasCreate, create),
          SIMT_SYMBOL(cublasDestroy, destroy),
          SIMT_SYMBOL(cublasSetStream, set_stream),
          SIMT_SYMBOL(cublasSetWorkspace, set_workspace),
          SIMT_SYMBOL(cublasSgemm, sgemm)};
}

}  // namespace simt
