// The target, the loss, its gradient and the batch's statistics in one kernel. A thread takes a
// row.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/loss_statistics.h"
#include "kernels/math/td_loss.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void td_loss_kernel(TdLoss op, Rendezvous rendezvous) {
  const float per_row = 1.0F / static_cast<float>(op.rows);
  float totals[total_count] = {};

  for_each_index(op.rows, [&](std::size_t row) {
    const std::size_t start = row * op.action_count;
    const std::uint8_t* mask = op.next_masks != nullptr ? op.next_masks + start : nullptr;
    const int next_action = best_action(op.next_q_chooser + start, mask, op.action_count);
    const int action = op.actions[row];
    const float q = op.q[start + action];
    const float td_error = q - td_target(op, static_cast<int>(row), next_action);
    const float weight = op.weights != nullptr ? op.weights[row] : 1;

    op.td_errors[row] = td_error;
    const float slope = weight * loss_slope(op.loss, td_error) * per_row;
    for (int a = 0; a < op.action_count; ++a) op.delta[start + a] = a == action ? slope : 0;
    totals[total_loss] += weight * loss_value(op.loss, td_error);
    totals[total_q] += q;
    totals[total_error] += fabsf(td_error);
  });
  report(totals, op.rows, op.statistics, rendezvous);
}

}  // namespace

void run(Queue& queue, const TdLoss& op) {
  const Grid grid = queue.grid_for(op.rows);
  queue.launch(td_loss_kernel, grid, op,
               queue.rendezvous(total_count * static_cast<int>(grid.blocks.x), 1));
}

}  // namespace qflint::kernels::cuda
