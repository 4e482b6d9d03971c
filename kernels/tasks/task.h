// What the built-in tasks share. qflint/dynamics.hpp says what a task is.
//
// Sines and cosines are computed here and not by the C library, so that they vectorise and every
// device gives the same bits. For that, the kernels are compiled with no fused multiply-adds.
#pragma once

#include "qflint/dynamics_kernels.hpp"

namespace qflint::kernels::tasks {

using dynamics::Action;
using dynamics::Outcome;
using dynamics::Random;

inline constexpr double pi = 3.14159265358979323846;

/// A NaN stays a NaN.
QFLINT_HOST_DEVICE double clamp(double x, double low, double high) {
  const double raised = x < low ? low : x;
  return raised > high ? high : raised;
}

QFLINT_HOST_DEVICE bool beyond(double x, double limit) { return (x < 0 ? -x : x) > limit; }

/// Rounds to the nearest integer, for |x| below 2^51. The sum has no mantissa bits for a fraction.
QFLINT_HOST_DEVICE double nearest(double x) { return x + 0x1.8p52 - 0x1.8p52; }

/// The same angle, from -pi to pi.
QFLINT_HOST_DEVICE double wrap(double angle) {
  return angle - 2 * pi * nearest(angle * (0.5 / pi));
}

struct SinCos {
  double sin;
  double cos;
};

/// With angle = k pi / 2 + r and |r| <= pi / 4, Taylor series up to r^16 are accurate to 1e-16.
/// pi / 2 is split in two, the first part short enough that its product with k is exact for k below
/// a million.
QFLINT_HOST_DEVICE SinCos sin_cos(double angle) {
  const double k = nearest(angle * (2 / pi));
  const double r = angle - k * 0x1.921fb544p0 - k * 0x1.0b4611a626331p-34;
  const double z = -r * r;
  const double z2 = z * z;
  const double odd =
      1 / 6.0 + z * (1 / 120.0) +
      z2 * (1 / 5040.0 + z * (1 / 362880.0) +
            z2 * (1 / 39916800.0 + z * (1 / 6227020800.0) + z2 * (1 / 1307674368000.0)));
  const double even = 1 / 2.0 + z * (1 / 24.0) +
                      z2 * (1 / 720.0 + z * (1 / 40320.0) +
                            z2 * (1 / 3628800.0 + z * (1 / 479001600.0) +
                                  z2 * (1 / 87178291200.0 + z * (1 / 20922789888000.0))));
  const double sin = r + r * z * odd;
  const double cos = 1 + z * even;

  // Rotate by k quarter turns. One of `along` and `across` is 0, and the other is 1 or -1.
  const double quarters = k - 4 * nearest(k / 4);
  const double size = quarters < 0 ? -quarters : quarters;
  const double along = 1 - size;
  const double across = quarters * (2 - size);
  return {sin * along + cos * across, cos * along - sin * across};
}

/// The velocity, or 0 if hidden. It masks the bits, since a branch would prevent vectorisation.
QFLINT_HOST_DEVICE float unless_hidden(double velocity, bool hidden) {
  auto shown = static_cast<float>(velocity);
  std::uint32_t bits = 0;
  std::memcpy(&bits, &shown, sizeof bits);
  bits &= static_cast<std::uint32_t>(hidden) - 1;
  std::memcpy(&shown, &bits, sizeof bits);
  return shown;
}

}  // namespace qflint::kernels::tasks
