#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/math/gaussian.h"
#include "kernels/ops/truncated_targets.h"

namespace qflint::kernels {

/// An integer that sorts in the same order as the float, and also gives NaN a place in that order.
QFLINT_HOST_DEVICE std::int32_t sorting_key(float value) {
  std::int32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits < 0 ? bits ^ INT32_MAX : bits;
}

QFLINT_HOST_DEVICE float truncated_target(const TruncatedTargets& op, int row, float temperature,
                                          float quantile) {
  const float value = quantile - temperature * op.next_log_probabilities[row];
  const float y = op.returns[row] + (op.discounts[row] == 0 ? 0 : op.discounts[row] * value);
  return clamp_to(y, op.target_min, op.target_max);
}

}  // namespace qflint::kernels
