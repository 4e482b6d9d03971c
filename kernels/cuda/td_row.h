#pragma once

#include "kernels/cuda/loss_statistics.h"
#include "kernels/math/td_loss.h"

namespace qflint::kernels::cuda {

/// Writes a row's TD error and grad, and adds its share to `totals`.
__device__ inline void td_row(const TdLoss& op, int row, float (&totals)[total_count]) {
  const std::ptrdiff_t start = std::ptrdiff_t{row} * op.action_count;
  const std::uint8_t* mask = op.next_masks != nullptr ? op.next_masks + start : nullptr;
  const int next_action = best_action(op.next_q_chooser + start, mask, op.action_count);
  const int action = op.actions[row];
  const float q = op.q[start + action];
  const float td_error = q - td_target(op, row, next_action);
  const float weight = op.weights != nullptr ? op.weights[row] : 1;

  op.td_errors[row] = td_error;
  const float per_row = 1.0F / static_cast<float>(op.rows);
  const float slope = weight * loss_slope(op.loss, td_error) * per_row;
  for (int a = 0; a < op.action_count; ++a) op.grad[start + a] = a == action ? slope : 0;
  totals[total_loss] += weight * loss_value(op.loss, td_error);
  totals[total_q] += q;
  totals[total_error] += fabsf(td_error);
}

}  // namespace qflint::kernels::cuda
