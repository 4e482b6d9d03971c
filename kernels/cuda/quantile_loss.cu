// A warp takes a row, and a lane a prediction. All its lanes read the same target at once.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/loss_statistics.h"
#include "kernels/math/quantile_loss.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void quantile_loss_kernel(QuantileLoss op, Rendezvous rendezvous) {
  float totals[total_count] = {};
  for_each_warp_row(op.rows, [&](std::ptrdiff_t row) {
    const TrainedQuantiles run(op, static_cast<int>(row));
    float* grad = op.grad + row * run.width;
    for (int i = lane_index(); i < run.width; i += warp_size) {
      if (i < run.first || i >= run.first + run.count) grad[i] = 0;
    }
    float loss = 0;
    for (int i = run.first + lane_index(); i < run.first + run.count; i += warp_size) {
      const float prediction = op.predictions[row * run.width + i];
      const QuantileSums sums = quantile_sums(op, static_cast<int>(row), i, prediction);
      grad[i] = sums.slope * run.per_slope;
      loss += sums.loss * run.per_pair;
      totals[total_q] += prediction / static_cast<float>(run.count);
    }
    finish_row(loss, run.weight, op.td_errors + row, totals);
  });
  report(totals, op.rows, op.statistics, rendezvous);
}

}  // namespace

void run(Queue& queue, const QuantileLoss& op) {
  const Grid grid = queue.grid_for_warps(op.rows);
  queue.launch(quantile_loss_kernel, grid, op,
               queue.rendezvous(total_count * static_cast<int>(grid.blocks.x), 1));
}

}  // namespace qflint::kernels::cuda
