#pragma once

#include <cstddef>

#include "kernels/math/critic_loss.h"
#include "kernels/math/td_loss.h"
#include "kernels/ops/vdn_loss.h"

namespace qflint::kernels {

/// `team` is a flat index into [draws][steps].
QFLINT_HOST_DEVICE RowLoss vdn_team_loss(const VdnLoss& op, int team) {
  const std::ptrdiff_t first =
      std::ptrdiff_t{team / op.steps} * op.members * op.steps + team % op.steps;
  const std::ptrdiff_t end = first + std::ptrdiff_t{op.members} * op.steps;
  float q = 0;
  float error = 0;
  for (std::ptrdiff_t row = first; row < end; row += op.steps) {
    if (op.presence[row] == 0) continue;
    q += op.q[row * op.action_count + op.actions[row]];
    error += op.td_errors[row];
  }
  const float slope =
      op.weights[first] * loss_slope(op.loss, error) / static_cast<float>(op.teams());
  for (std::ptrdiff_t row = first; row < end; row += op.steps) {
    op.td_errors[row] = error;
    op.grad[row * op.action_count + op.actions[row]] = op.presence[row] * slope;
  }
  return {op.weights[first] * loss_value(op.loss, error), q, fabsf(error)};
}

}  // namespace qflint::kernels
