#pragma once

#include <cmath>
#include <cstddef>

#include "kernels/math/host_device.h"
#include "kernels/ops/critic_loss.h"

namespace qflint::kernels {

/// The values that all rows' targets share.
struct CriticTargets {
  QFLINT_HOST_DEVICE explicit CriticTargets(const CriticLoss& op)
      : temperature(op.next_log_probabilities != nullptr ? expf(*op.log_temperature) : 0),
        chosen(op.subset == 0 ? ~std::uint64_t{0} : 0) {
    for (int twin = 0, left = op.subset; left > 0; ++twin) {
      if (uniform_index(random_bits(op.draw, Stream::ensemble, twin), op.twins - twin) >= left)
        continue;
      chosen |= std::uint64_t{1} << twin;
      --left;
    }
  }

  float temperature;
  std::uint64_t chosen;  ///< A bit for each twin that the minimum includes.
};

/// y for one row of one team, and how many of its agents are present.
struct TeamTarget {
  float y;
  int present;
};

QFLINT_HOST_DEVICE TeamTarget critic_target(const CriticLoss& op, int team, int row,
                                            CriticTargets all) {
  const float* next_q = op.next_q + std::ptrdiff_t{team} * op.twins * op.stride + row;
  float value = INFINITY;
  for (std::ptrdiff_t twin = 0; twin < op.twins; ++twin) {
    const float own = next_q[twin * op.stride];
    if ((all.chosen >> twin & 1) != 0 && !(own >= value)) value = own;
  }
  if (op.next_log_probabilities != nullptr)
    value -= all.temperature * op.next_log_probabilities[row];

  const int members = op.agents / op.teams;
  const std::ptrdiff_t first = std::ptrdiff_t{row} * op.agents + std::ptrdiff_t{team} * members;
  float y = 0;
  int present = 0;
  for (std::ptrdiff_t i = first; i < first + members; ++i) {
    if (op.presence != nullptr && op.presence[i] == 0) continue;
    ++present;
    y += op.returns[i] + (op.discounts[i] == 0 ? 0 : op.discounts[i] * value);
  }
  y /= static_cast<float>(present > 0 ? present : 1);
  return {y < op.target_min ? op.target_min : y > op.target_max ? op.target_max : y, present};
}

/// What one row adds to the batch's statistics.
struct RowLoss {
  float loss;
  float q;
  float td_error;
};

/// Writes a row's `grad` and `td_errors`.
QFLINT_HOST_DEVICE RowLoss critic_row_loss(const CriticLoss& op, int row, CriticTargets all) {
  const float weight = op.weights != nullptr ? op.weights[row] : 1;
  const float per_critic = 1 / static_cast<float>(op.teams * op.twins);
  RowLoss sums = {0, 0, 0};
  for (int team = 0; team < op.teams; ++team) {
    const TeamTarget target = critic_target(op, team, row, all);
    for (int twin = 0; twin < op.twins; ++twin) {
      const std::ptrdiff_t at = std::ptrdiff_t{team * op.twins + twin} * op.stride + row;
      const float error = target.present > 0 ? op.q[at] - target.y : 0;
      op.grad[at] = 2 * weight * error / static_cast<float>(op.rows);
      sums.loss += weight * error * error;
      sums.q += per_critic * op.q[at];
      sums.td_error += per_critic * fabsf(error);
    }
  }
  op.td_errors[row] = sums.td_error;
  return sums;
}

}  // namespace qflint::kernels
