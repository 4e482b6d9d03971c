#pragma once

#include "kernels/math/host_device.h"
#include "kernels/ops/critic_inputs.h"

namespace qflint::kernels {

inline constexpr float normalised_limit = 5;

/// Value `i` of an observation. The clamp keeps a value that has hardly varied so far from
/// exploding.
QFLINT_HOST_DEVICE float normalise(const Normalisation& statistics, int i, float x) {
  if (statistics.mean == nullptr) return x;
  const float z = (x - statistics.mean[i]) * statistics.inverse_std[i];
  return z < -normalised_limit ? -normalised_limit : z > normalised_limit ? normalised_limit : z;
}

}  // namespace qflint::kernels
