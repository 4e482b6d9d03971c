#include "kernels/cuda/kernels.h"
#include "kernels/cuda/reduce.h"
#include "kernels/math/adam.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void clip_gradient_kernel(ClipGradient op, Rendezvous rendezvous) {
  float sum_of_squares[1] = {};
  for_each_index(op.size,
                 [&](std::size_t i) { sum_of_squares[0] += op.gradients[i] * op.gradients[i]; });
  if (grid_sum(sum_of_squares, rendezvous)) *op.scale = clip_scale(sum_of_squares[0], op.max_norm);
}

}  // namespace

void run(Queue& queue, const ClipGradient& op) {
  const Grid grid = queue.grid_for(op.size / 8);  // Enough work in a block to pay for its sum.
  queue.launch(clip_gradient_kernel, grid, op,
               queue.rendezvous(static_cast<int>(grid.blocks.x), 1));
}

}  // namespace qflint::kernels::cuda
