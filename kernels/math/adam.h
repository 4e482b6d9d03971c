#pragma once

#include <cfloat>
#include <cmath>

#include "kernels/math/host_device.h"
#include "kernels/ops/adam.h"

namespace qflint::kernels {

/// The values that all parameters share in one step of Adam.
struct AdamStep {
  float beta1, beta2;
  float rest1, rest2;  ///< 1 - beta, rounded once: in float, 1 - 0.999 is wrong in the fifth digit.
  float step_size;     ///< learning rate / (1 - beta1^t)
  float correction2;   ///< 1 / sqrt(1 - beta2^t)
  float epsilon;
  float gradient_scale;
  float tau;  ///< 0 if no target update is due.
};

/// base^exponent by squaring, which is cheaper than pow and gives the same bits on every device.
QFLINT_HOST_DEVICE double power(double base, std::uint64_t exponent) {
  double result = 1;
  for (; exponent != 0; exponent >>= 1) {
    if ((exponent & 1) != 0) result *= base;
    base *= base;
  }
  return result;
}

QFLINT_HOST_DEVICE AdamStep adam_step(const Adam& op) {
  const std::uint64_t t = *op.step;
  const AdamControls controls = *op.controls;
  const bool due =
      op.target != nullptr && controls.target_every != 0 && t % controls.target_every == 0;
  const double since = t > controls.frozen ? static_cast<double>(t - controls.frozen) : 0;
  const double rate =
      controls.learning_rate * fmin(since / fmax(static_cast<double>(controls.warmup), 1.0), 1.0);
  return {.beta1 = static_cast<float>(op.beta1),
          .beta2 = static_cast<float>(op.beta2),
          .rest1 = static_cast<float>(1 - op.beta1),
          .rest2 = static_cast<float>(1 - op.beta2),
          .step_size = static_cast<float>(rate / (1 - power(op.beta1, t))),
          .correction2 = static_cast<float>(1 / sqrt(1 - power(op.beta2, t))),
          .epsilon = op.epsilon,
          .gradient_scale = op.gradient_scale != nullptr ? *op.gradient_scale : 1,
          .tau = due ? controls.tau : 0};
}

/// A moment that keeps decaying would become denormal, and denormal arithmetic is very slow.
QFLINT_HOST_DEVICE float flush_denormal(float x) { return fabsf(x) < FLT_MIN ? 0 : x; }

QFLINT_HOST_DEVICE void adam_update(const AdamStep& step, float gradient, float& parameter,
                                    float& m, float& v) {
  const float g = gradient * step.gradient_scale;
  m = flush_denormal(step.beta1 * m + step.rest1 * g);
  v = flush_denormal(step.beta2 * v + step.rest2 * g * g);
  // 0 * v is NaN if v has overflowed, and otherwise 0.
  parameter -= step.step_size * m / (sqrtf(v) * step.correction2 + step.epsilon) + 0 * v;
}

/// tau * online + (1 - tau) * target, in the form that leaves equal values exactly equal.
QFLINT_HOST_DEVICE float blend(float target, float online, float tau) {
  return tau == 1 ? online : target + tau * (online - target);
}

/// ClipGradient's scale.
QFLINT_HOST_DEVICE float clip_scale(float sum_of_squares, float max_norm) {
  if (sum_of_squares > FLT_MAX) return NAN;
  const float scale = max_norm / (sqrtf(sum_of_squares) + 1e-6F);
  return scale > 1 ? 1 : scale;
}

}  // namespace qflint::kernels
