#pragma once

#include <cmath>
#include <cstddef>

#include "kernels/math/host_device.h"
#include "kernels/ops/td_loss.h"

namespace qflint::kernels {

/// The first legal action of highest value, or -1 if none is legal. `mask` may be null.
QFLINT_HOST_DEVICE int best_action(const float* q, const std::uint8_t* mask, int action_count) {
  int best = 0;
  while (mask != nullptr && best < action_count && mask[best] == 0) ++best;
  if (best == action_count) return -1;
  float highest = q[best];
  for (int action = best + 1; action < action_count; ++action) {
    const bool better = q[action] > highest && (mask == nullptr || mask[action] != 0);
    highest = better ? q[action] : highest;
    best = better ? action : best;
  }
  return best;
}

/// y for one row, given a*. It branches rather than multiplying by 0, since 0 * infinity is NaN.
QFLINT_HOST_DEVICE float td_target(const TdLoss& op, int row, int next_action) {
  float y = op.returns[row];
  if (op.discounts[row] != 0 && next_action >= 0) {
    y += op.discounts[row] * op.next_q[std::ptrdiff_t{row} * op.action_count + next_action];
  }
  return y < op.target_min ? op.target_min : y > op.target_max ? op.target_max : y;
}

QFLINT_HOST_DEVICE float loss_value(Loss loss, float error) {
  if (loss == Loss::squared) return error * error;
  return fabsf(error) <= 1 ? 0.5F * error * error : fabsf(error) - 0.5F;
}

QFLINT_HOST_DEVICE float loss_slope(Loss loss, float error) {
  if (loss == Loss::squared) return 2 * error;
  return error < -1 ? -1 : error > 1 ? 1 : error;
}

}  // namespace qflint::kernels
