#pragma once

#include <cmath>

#include "kernels/math/host_device.h"
#include "kernels/ops/layer_norm.h"

namespace qflint::kernels {

/// 1 / sqrt(variance + epsilon). Adding 0 * variance makes it NaN if the variance has overflowed.
QFLINT_HOST_DEVICE float layer_norm_scale(float variance) {
  return 1 / sqrtf(variance + layer_norm_epsilon) + 0 * variance;
}

/// The normalised value n of ops/layer_norm.h, for one column of a row.
QFLINT_HOST_DEVICE float standardised(const float* row, int column, RowMoments moments) {
  return (row[column] - row[0] - moments.mean) * moments.scale;
}

}  // namespace qflint::kernels
