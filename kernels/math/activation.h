#pragma once

#include <cmath>

#include "kernels/math/host_device.h"
#include "qflint/settings.hpp"

namespace qflint::kernels {

/// y = f(z). A NaN stays a NaN, so that a diverging network shows it.
QFLINT_HOST_DEVICE float activate(Activation f, float z) {
  if (f == Activation::relu) return z < 0 ? 0 : z;
  return f == Activation::tanh ? tanhf(z) : z;
}

/// dL/dz from dL/dy. Both derivatives can be had from y, so z is never stored.
QFLINT_HOST_DEVICE float back_through(Activation f, float y, float gradient) {
  if (f == Activation::relu) return y > 0 ? gradient : 0;
  return f == Activation::tanh ? gradient * (1 - y * y) : gradient;
}

/// A byte enters a network as byte / 255.
inline constexpr float byte_scale = 1.0F / 255;

}  // namespace qflint::kernels
