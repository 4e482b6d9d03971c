#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/gaussian.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void smooth_actions_kernel(SmoothActions op, std::size_t count) {
  for_each_index(count, [&](std::size_t i) {
    smooth_action(op, static_cast<int>(i) / op.size, static_cast<int>(i) % op.size);
  });
}

}  // namespace

void run(Queue& queue, const SmoothActions& op) {
  const std::size_t count = static_cast<std::size_t>(op.rows) * op.size;
  queue.launch(smooth_actions_kernel, queue.grid_for(count), op, count);
}

}  // namespace qflint::kernels::cuda
