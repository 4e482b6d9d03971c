#include "kernels/cuda/runtime.h"

#include <cuda.h>

#include "core/require.h"
#include "kernels/cuda/vendor/library.h"

namespace qflint::kernels::cuda {
namespace {

/// Only the driver API can tell this without creating a context. The runtime has already loaded it.
bool has_context(int index) {
  static const auto get_state = QFLINT_FIND(Library("cuda", 1), cuDevicePrimaryCtxGetState);
  unsigned flags = 0;
  int active = 0;
  const CUresult status = get_state(index, &flags, &active);
  if (status != CUDA_SUCCESS) {
    fail("CUDA could not inspect GPU {} (error {})", index, static_cast<int>(status));
  }
  return active != 0;
}

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  forget_error();
  fail("CUDA could not {}: {} (error {})", action, cudaGetErrorString(status),
       static_cast<int>(status));
}

Event create_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  return Event(event);
}

CurrentGpu::CurrentGpu(int index) {
  int previous = 0;
  check(cudaGetDevice(&previous), "find the current GPU");
  if (previous != index) {
    if (has_context(previous)) restored_ = previous;
    check(cudaSetDevice(index), "select the GPU");
  }
  relaxed_.emplace();
}

CurrentGpu::~CurrentGpu() {
  relaxed_.reset();
  if (restored_ >= 0) static_cast<void>(cudaSetDevice(restored_));
}

}  // namespace qflint::kernels::cuda
