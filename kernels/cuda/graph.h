#pragma once

#include <functional>
#include <memory>

#include "kernels/cuda/runtime.h"
#include "kernels/device.h"

namespace qflint::kernels::cuda {

/// Captures what `work` queues on `stream`, which is on GPU `index`, as one CUDA graph. The
/// recording keeps `workspace` alive. `work` may be called more than once.
std::unique_ptr<Recording> capture_graph(int index, cudaStream_t stream,
                                         std::shared_ptr<void> workspace,
                                         const std::function<void()>& work);

}  // namespace qflint::kernels::cuda
