#pragma once

#include "kernels/math/legal_softmax.h"
#include "kernels/ops/munchausen.h"

namespace qflint::kernels {

QFLINT_HOST_DEVICE void munchausen_row(const Munchausen& op, int row) {
  const int count = op.action_count;
  const LegalLogits now(op.q, op.masks, row, count, op.temperature);
  const float log_pi = now.best < 0 ? 0 : Softmax(count, now).log_probability(now(op.actions[row]));
  const float bonus = op.temperature * log_pi;
  float y = op.returns[row] + op.scale * (bonus < op.floor ? op.floor : bonus);

  const std::ptrdiff_t start = std::ptrdiff_t{row} * count;
  float* pi = op.next_policy + start;
  const LegalLogits next(op.next_q_chooser, op.next_masks, row, count, op.temperature);
  if (op.discounts[row] == 0 || next.best < 0) {
    for (int action = 0; action < count; ++action) pi[action] = 0;
  } else {
    const Softmax softmax(count, next);
    float value = op.temperature * softmax.entropy;
    for (int action = 0; action < count; ++action) {
      pi[action] = expf(next(action)) / softmax.sum;
      if (op.next_q != nullptr && pi[action] != 0) value += pi[action] * op.next_q[start + action];
    }
    y += op.discounts[row] * value;
  }
  op.soft_returns[row] = y;
}

}  // namespace qflint::kernels
