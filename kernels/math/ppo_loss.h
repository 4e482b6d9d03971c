#pragma once

#include <cmath>

#include "kernels/math/policy_head.h"
#include "kernels/ops/ppo_loss.h"

namespace qflint::kernels {

/// Indices into the array of a minibatch's sums.
struct PpoTotal {
  enum { loss, value, error, entropy, approximate_kl, clipped, rows, count };
};

struct AdvantageScale {
  QFLINT_HOST_DEVICE explicit AdvantageScale(const Moments* moments) {
    if (moments == nullptr || moments->count < 2) return;
    mean = static_cast<float>(moments->mean);
    scale =
        static_cast<float>(1 / (sqrt(moments->squared_deviations / (moments->count - 1)) + 1e-8));
  }

  float mean = 0;
  float scale = 1;
};

/// Writes a row's gradients, except for log_std's, and adds its terms to the totals.
template <class Sum>
QFLINT_HOST_DEVICE void ppo_row(const PpoLoss& op, AdvantageScale by, int row, Sum* totals) {
  const float weight = op.weights != nullptr ? op.weights[row] : 1;
  const float per_row = weight / static_cast<float>(op.rows);
  const RowPolicy pi(op.head, op.taken, row);
  const Likelihood now = pi.forward();
  const float advantage = (op.advantages[row] - by.mean) * by.scale;
  const float log_ratio = weight > 0 ? now.log_probability - op.old_log_probabilities[row] : 0;
  const float ratio = expf(log_ratio);
  const float plain = ratio * advantage;
  const float clipped = clamp_to(ratio, 1 - op.clip, 1 + op.clip) * advantage;
  op.log_probability_grad[row] = clipped < plain ? 0 : -plain * per_row;
  pi.backward({op.log_probability_grad[row], -op.entropy_weight * per_row},
              op.head_grad + std::ptrdiff_t{row} * op.head.width);

  const float error = op.values[row] - op.targets[row];
  const float move = op.values[row] - op.old_values[row];
  const float held_error = op.old_values[row] + copysignf(op.value_clip, move) - op.targets[row];
  const bool held =
      op.value_clip > 0 && fabsf(move) > op.value_clip && fabsf(held_error) > fabsf(error);
  op.value_grad[row] = held ? 0 : op.value_weight * error * per_row;

  if (weight == 0) return;
  const float square = held ? held_error * held_error : error * error;
  totals[PpoTotal::loss] += 0.5F * op.value_weight * square - (clipped < plain ? clipped : plain) -
                            op.entropy_weight * now.entropy;
  totals[PpoTotal::value] += op.values[row];
  totals[PpoTotal::error] += fabsf(error);
  totals[PpoTotal::entropy] += now.entropy;
  totals[PpoTotal::approximate_kl] += ratio - 1 - log_ratio;
  totals[PpoTotal::clipped] += fabsf(ratio - 1) > op.clip ? 1.0F : 0.0F;
  totals[PpoTotal::rows] += 1;
}

/// A row's term in the gradient of one log_std, from dlog pi / dlog_std = z^2 - 1. The caller adds
/// -entropy_weight to the sum for the entropy bonus, so a row of weight 0 cancels its share.
QFLINT_HOST_DEVICE float log_std_term(const PpoLoss& op, int row, int column) {
  const float z = RowPolicy(op.head, op.taken, row).standardised(column);
  if (op.weights != nullptr && op.weights[row] == 0)
    return op.entropy_weight / static_cast<float>(op.rows);
  return op.log_probability_grad[row] * (z * z - 1);
}

template <class Sum>
QFLINT_HOST_DEVICE void report_totals(const PpoLoss& op, const Sum* totals) {
  const Sum rows = totals[PpoTotal::rows] > 0 ? totals[PpoTotal::rows] : 1;
  LossStatistics& statistics = *op.statistics;
  statistics.loss = static_cast<float>(totals[PpoTotal::loss] / rows);
  statistics.q = static_cast<float>(totals[PpoTotal::value] / rows);
  statistics.td_error = static_cast<float>(totals[PpoTotal::error] / rows);
  statistics.loss_sum += statistics.loss;

  const PpoStatistics before = op.starts_epoch ? PpoStatistics{} : *op.epoch;
  *op.epoch = {static_cast<float>(before.samples + totals[PpoTotal::rows]),
               static_cast<float>(before.entropy + totals[PpoTotal::entropy]),
               static_cast<float>(before.approximate_kl + totals[PpoTotal::approximate_kl]),
               static_cast<float>(before.clipped + totals[PpoTotal::clipped])};
}

}  // namespace qflint::kernels
