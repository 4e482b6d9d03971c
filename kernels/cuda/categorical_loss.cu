// A warp takes a row.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/loss_statistics.h"
#include "kernels/cuda/softmax.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void categorical_loss_kernel(CategoricalLoss op, Rendezvous rendezvous) {
  const int count = op.atoms.count;
  const int width = op.action_count * count;
  float totals[total_count] = {};
  for_each_warp_row(op.rows, [&](std::ptrdiff_t row) {
    const int first = op.actions[row] * count;
    const WarpSoftmax softmax(op.logits + row * width + first, count);
    const float weight = op.weights != nullptr ? op.weights[row] : 1;
    float loss = 0;
    for (int column = lane_index(); column < width; column += warp_size) {
      float slope = 0;
      if (const int i = column - first; i >= 0 && i < count) {
        const float m = op.targets[row * count + i];
        loss -= m * softmax.log_p(i);
        slope = softmax.p(i) - m;
        totals[total_q] += softmax.p(i) * op.atoms.z(i);
      }
      op.grad[row * width + column] = slope * (weight / static_cast<float>(op.rows));
    }
    finish_row(loss, weight, op.td_errors + row, totals);
  });
  report(totals, op.rows, op.statistics, rendezvous);
}

}  // namespace

void run(Queue& queue, const CategoricalLoss& op) {
  const Grid grid = queue.grid_for_warps(op.rows);
  queue.launch(categorical_loss_kernel, grid, op,
               queue.rendezvous(total_count * static_cast<int>(grid.blocks.x), 1));
}

}  // namespace qflint::kernels::cuda
