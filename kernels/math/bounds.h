// Converts between an environment's action bounds and the [-1, 1] that networks and replay buffers
// use. The arithmetic is in double, where high - low cannot overflow. A NaN stays a NaN.
#pragma once

#include "kernels/math/host_device.h"

namespace qflint::kernels {

QFLINT_HOST_DEVICE double clamp_between(double x, double low, double high) {
  return x < low ? low : x > high ? high : x;
}

QFLINT_HOST_DEVICE float from_unit(double low, double high, double unit) {
  const double share = (clamp_between(unit, -1, 1) + 1) / 2;
  return static_cast<float>(clamp_between(share * high + (1 - share) * low, low, high));
}

/// An action out of bounds is clipped, as environments clip it.
QFLINT_HOST_DEVICE float to_unit(double low, double high, double value) {
  const double width = high - low;
  return width == 0 ? 0 : static_cast<float>(clamp_between(2 * (value - low) / width - 1, -1, 1));
}

}  // namespace qflint::kernels
