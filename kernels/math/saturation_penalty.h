#pragma once

#include <cmath>

#include "kernels/math/host_device.h"
#include "kernels/ops/saturation_penalty.h"

namespace qflint::kernels {

QFLINT_HOST_DEVICE void penalise_saturation(const SaturationPenalty& op, int row, int column) {
  constexpr float limit = SaturationPenalty::largest_action;
  const float z = atanhf(fminf(fmaxf(op.actions.row(row)[column], -limit), limit));
  op.grad.row(row)[column] += 2 * op.weight * z / static_cast<float>(op.rows * op.size);
}

}  // namespace qflint::kernels
