#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void scale_bytes_kernel(ScaleBytes op) {
  for_each_index(op.size,
                 [&](std::size_t i) { op.output[i] = static_cast<float>(op.input[i]) * op.scale; });
}

}  // namespace

void run(Queue& queue, const ScaleBytes& op) {
  queue.launch(scale_bytes_kernel, queue.grid_for(op.size), op);
}

}  // namespace qflint::kernels::cuda
