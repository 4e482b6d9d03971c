#pragma once

#include "kernels/math/legal_softmax.h"
#include "kernels/ops/cloning.h"

namespace qflint::kernels {

QFLINT_HOST_DEVICE void clone_choice(const DiscreteCloningLoss& op, int row) {
  float* grad = op.grad + std::ptrdiff_t{row} * op.action_count;
  for (int action = 0; !op.accumulates && action < op.action_count; ++action) grad[action] = 0;
  if (row < op.first) return;
  const LegalLogits logits(op.q, op.masks, row, op.action_count, 1);
  if (logits.best < 0) return;
  const float sum = Softmax(op.action_count, logits).sum;
  const float share = op.weight / static_cast<float>(op.rows - op.first);
  for (int action = 0; action < op.action_count; ++action) {
    grad[action] += share * (expf(logits(action)) / sum - (action == op.actions[row] ? 1.0F : 0));
  }
}

/// `magnitudes` is the sum of |q|.
QFLINT_HOST_DEVICE void clone_action(const ContinuousCloningLoss& op, int row, int column,
                                     float magnitudes) {
  const float k = cloning_balance / (magnitudes / static_cast<float>(op.q_count) + 1e-6F);
  float* grad = op.grad.row(row) + column;
  if (op.gaussian) grad[op.size] *= k;
  *grad *= k;
  float share = op.anchor != nullptr ? *op.anchor / static_cast<float>(op.rows) : 0;
  if (row >= op.first) share += op.weight / static_cast<float>(op.rows - op.first);
  const float given = op.policy.row(row)[column];
  const float action = op.gaussian ? tanhf(given) : given;
  *grad += share / static_cast<float>(op.size) * 2 * (action - op.taken.row(row)[column]) *
           (1 - action * action);
}

}  // namespace qflint::kernels
