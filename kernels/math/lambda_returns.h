#pragma once

#include <cstddef>

#include "kernels/math/gaussian.h"
#include "kernels/math/td_loss.h"
#include "kernels/ops/lambda_returns.h"

namespace qflint::kernels {

QFLINT_HOST_DEVICE float learnt_reward(const LambdaReturns& op, int slot) {
  if (op.reward_scale == nullptr) return op.rewards[slot];
  return clamp_to(op.rewards[slot] * *op.reward_scale, -scaled_reward_limit, scaled_reward_limit);
}

QFLINT_HOST_DEVICE void find_returns(const LambdaReturns& op, int environment) {
  const Rollout& rollout = op.rollout;
  float target = 0;
  bool goes_on = false;
  for (int t = rollout.steps - 1; t >= 0; --t) {
    const int sample = t * rollout.environments + environment;
    const int slot = rollout.slots[sample];
    if (slot < 0) {
      op.targets[sample] = op.advantages[sample] = 0;
      continue;
    }
    const float next_value = op.next_values[sample];
    const float future = goes_on ? next_value + op.lambda * (target - next_value) : next_value;
    target = learnt_reward(op, slot) + (op.terminated[slot] != 0 ? 0 : op.gamma * future);
    op.targets[sample] = target;
    op.advantages[sample] = target - op.values[sample];
    goes_on = (rollout.flags[sample] & StepFlag::starts) == 0;
  }
}

QFLINT_HOST_DEVICE void find_best_value(const BestValues& op, std::ptrdiff_t row) {
  const std::ptrdiff_t start = row * op.action_count;
  const std::uint8_t* mask = op.masks != nullptr ? op.masks + start : nullptr;
  const int best = best_action(op.q + start, mask, op.action_count);
  op.values[row] = best < 0 ? 0 : op.q[start + best];
}

}  // namespace qflint::kernels
