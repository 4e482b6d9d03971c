#pragma once

#include <functional>
#include <memory>

#include "kernels/cuda/runtime.h"
#include "kernels/device.h"

namespace qflint::kernels::cuda {

/// While this lives, the thread may allocate and load code even in a capture. cuBLAS and cuDNN
/// choose a kernel by its arguments, down to their alignment, so no warm-up is sure to reach it.
class RelaxedCapture {
 public:
  RelaxedCapture() { check(cudaThreadExchangeStreamCaptureMode(&mode_), "relax a capture"); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode_)); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// Captures what `work` queues on `stream`, which is on GPU `index`, as one CUDA graph. The
/// recording keeps `workspace` alive. `work` may be called more than once.
std::unique_ptr<Recording> capture_graph(int index, cudaStream_t stream,
                                         std::shared_ptr<void> workspace,
                                         const std::function<void()>& work);

}  // namespace qflint::kernels::cuda
