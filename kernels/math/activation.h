#pragma once

#include <cmath>

#include "kernels/math/host_device.h"
#include "qflint/settings.hpp"

namespace qflint::kernels {

inline constexpr float leaky_slope = 0.01F;

/// Whether f' can be computed from y = f(z). Then z is never stored, and f is fused into the
/// operation that produces z. Only the operations of ops/activation.h accept other activations.
QFLINT_HOST_DEVICE constexpr bool is_fusable(Activation f) {
  return f != Activation::gelu && f != Activation::silu;
}

/// y = f(z), for a fusable f. A NaN stays a NaN, which makes divergence visible.
QFLINT_HOST_DEVICE float activate(Activation f, float z) {
  if (f == Activation::relu) return z < 0 ? 0 : z;
  if (f == Activation::identity) return z;
  if (f == Activation::tanh) return tanhf(z);
  if (z > 0) return z;
  return f == Activation::elu ? expm1f(z) : leaky_slope * z;
}

/// dL/dz from dL/dy, for a fusable f.
QFLINT_HOST_DEVICE float back_through(Activation f, float y, float gradient) {
  if (f == Activation::relu) return y > 0 ? gradient : 0;
  if (f == Activation::identity) return gradient;
  if (f == Activation::tanh) return gradient * (1 - y * y);
  if (y > 0) return gradient;
  return gradient * (f == Activation::elu ? y + 1 : leaky_slope);
}

/// The activations that are not fusable are y = z gate(z), where the gate is the normal CDF for
/// GELU (Hendrycks and Gimpel, 2016) and the sigmoid for SiLU.
QFLINT_HOST_DEVICE float gate(Activation f, float z) {
  return f == Activation::gelu ? 0.5F * erfcf(-0.70710678F * z) : 1 / (1 + expf(-z));
}

QFLINT_HOST_DEVICE float activate_any(Activation f, float z) {
  return is_fusable(f) ? activate(f, z) : z * gate(f, z);
}

/// `saved` is y if f is fusable, and otherwise z.
QFLINT_HOST_DEVICE float back_through_any(Activation f, float saved, float gradient) {
  if (is_fusable(f)) return back_through(f, saved, gradient);
  const float z = saved;
  const float open = gate(f, z);
  const float slope = f == Activation::gelu ? 0.39894228F * expf(-0.5F * z * z) : open * (1 - open);
  return gradient * (open + z * slope);
}

/// A byte enters a network as byte / 255.
inline constexpr float byte_scale = 1.0F / 255;

}  // namespace qflint::kernels
