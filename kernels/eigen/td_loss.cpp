#include "kernels/math/td_loss.h"

#include <algorithm>

#include "kernels/eigen/kernels.h"
#include "kernels/eigen/loss_sums.h"

namespace qflint::kernels::eigen {

void run(const TdLoss& op) {
  const float per_row = 1.0F / static_cast<float>(op.rows);
  LossSums sums;
  std::fill_n(op.grad, std::ptrdiff_t{op.rows} * op.action_count, 0.0F);

  for (int row = 0; row < op.rows; ++row) {
    const std::ptrdiff_t start = std::ptrdiff_t{row} * op.action_count;
    const std::uint8_t* mask = op.next_masks != nullptr ? op.next_masks + start : nullptr;
    const int next_action = best_action(op.next_q_chooser + start, mask, op.action_count);
    const float q = op.q[start + op.actions[row]];
    const float td_error = q - td_target(op, row, next_action);
    const float weight = op.weights != nullptr ? op.weights[row] : 1;

    op.td_errors[row] = td_error;
    op.grad[start + op.actions[row]] = weight * loss_slope(op.loss, td_error) * per_row;
    sums.add(weight * loss_value(op.loss, td_error), q, td_error);
  }
  sums.report(op.rows, op.statistics);
}

}  // namespace qflint::kernels::eigen
