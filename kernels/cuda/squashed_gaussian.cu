// A thread takes a row, which has only as many values as an action has dimensions.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/reduce.h"
#include "kernels/math/gaussian.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void squashed_sample_kernel(SquashedSample op) {
  for_each_index(op.rows, [&](std::size_t row) { squashed_sample_row(op, static_cast<int>(row)); });
}

__global__ void squashed_backward_kernel(SquashedBackward op, Rendezvous rendezvous) {
  const float temperature = expf(*op.log_temperature);
  float shortfall[1] = {};
  for_each_index(op.sample.rows, [&](std::size_t row) {
    squashed_backward_row(op, static_cast<int>(row), temperature);
    shortfall[0] += entropy_shortfall(op, static_cast<int>(row));
  });
  if (!grid_sum(shortfall, rendezvous)) return;
  *op.temperature_gradient = -shortfall[0] / static_cast<float>(op.sample.rows);
}

}  // namespace

void run(Queue& queue, const SquashedSample& op) {
  queue.launch(squashed_sample_kernel, queue.grid_for(op.rows), op);
}

void run(Queue& queue, const SquashedBackward& op) {
  const Grid grid = queue.grid_for(op.sample.rows);
  queue.launch(squashed_backward_kernel, grid, op,
               queue.rendezvous(static_cast<int>(grid.blocks.x), 1));
}

}  // namespace qflint::kernels::cuda
