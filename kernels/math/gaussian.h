// Normal noise, and the formulas that use it.
#pragma once

#include <cmath>
#include <cstddef>

#include "kernels/math/host_device.h"
#include "kernels/math/philox.h"
#include "kernels/ops/smooth_actions.h"
#include "kernels/ops/squashed_gaussian.h"

namespace qflint::kernels {

/// The Box-Muller transform of bits.x and bits.y.
QFLINT_HOST_DEVICE float standard_normal(RandomBits bits) {
  return sqrtf(-2 * logf(1 - uniform_unit(bits.x))) * cosf(6.28318531F * uniform_unit(bits.y));
}

QFLINT_HOST_DEVICE float clamp_to(float x, float low, float high) {
  return x < low ? low : x > high ? high : x;
}

QFLINT_HOST_DEVICE void smooth_action(const SmoothActions& op, int row, int column) {
  const float noise =
      standard_normal(random_bits(op.draw, Stream::next_actions, row * op.size + column));
  float& action = op.actions.row(row)[column];
  action = clamp_to(action + clamp_to(op.sigma * noise, -op.limit, op.limit), -1, 1);
}

struct Squashed {
  float action;
  float spread;
  float log_probability;
};

/// With e = exp(-2 |u|): tanh |u| = (1 - e) / (1 + e) and 1 - tanh^2 u = 4 e / (1 + e)^2. The log
/// of that is exact even where tanh u has rounded to 1.
QFLINT_HOST_DEVICE Squashed squash(float mean, float unclamped_log_std, float noise) {
  const float log_std = clamp_to(unclamped_log_std, min_log_std, max_log_std);
  const float spread = expf(log_std) * noise;
  const float u = mean + spread;
  const float e = expf(-2 * fabsf(u));
  const float log_slope = 2 * (0.69314718F - fabsf(u) - logf(1 + e));
  return {copysignf((1 - e) / (1 + e), u), spread,
          -0.5F * noise * noise - log_std - 0.91893853F - log_slope};
}

QFLINT_HOST_DEVICE void squashed_sample_row(const SquashedSample& op, int row) {
  const float* head = op.head + std::ptrdiff_t{row} * 2 * op.size;
  float log_probability = 0;
  for (int column = 0; column < op.size; ++column) {
    const int index = row * op.size + column;
    const float noise = standard_normal(random_bits(op.draw, op.stream, index));
    const Squashed value = squash(head[column], head[op.size + column], noise);
    op.actions.row(row)[column] = value.action;
    op.spreads[index] = value.spread;
    log_probability += value.log_probability;
  }
  op.log_probabilities[row] = log_probability;
}

/// A row's weighted log pi + target_entropy: how far its entropy is below the target.
QFLINT_HOST_DEVICE float entropy_shortfall(const SquashedBackward& op, std::ptrdiff_t row) {
  return (op.weights != nullptr ? op.weights[row] : 1) *
         (op.sample.log_probabilities[row] + op.target_entropy);
}

/// Writes a row of `head_grad`.
QFLINT_HOST_DEVICE void squashed_backward_row(const SquashedBackward& op, int row,
                                              float temperature) {
  const SquashedSample& sample = op.sample;
  const std::ptrdiff_t size = sample.size;
  const std::ptrdiff_t rows = sample.rows;
  int least = 0;
  for (int twin = 1; op.q != nullptr && twin < op.twins; ++twin) {
    least = op.q[twin * rows + row] < op.q[least * rows + row] ? twin : least;
  }
  const int averaged = op.q != nullptr ? 1 : op.twins;
  const float* first_g = op.action_gradients + (least * rows + row) * size;
  const float* log_std = sample.head + (2 * row + 1) * size;
  float* grad = op.head_grad + 2 * size * row;
  const float entropy_weight = temperature / static_cast<float>(sample.rows);
  for (int column = 0; column < size; ++column) {
    const float a = sample.actions.row(row)[column];
    float g = 0;
    for (int twin = 0; twin < averaged; ++twin) g += first_g[twin * rows * size + column];
    const float u_grad = g / static_cast<float>(averaged) * (1 - a * a) + 2 * a * entropy_weight;
    const bool clamped = log_std[column] < min_log_std || log_std[column] > max_log_std;
    grad[column] = u_grad;
    grad[size + column] =
        clamped ? 0 : u_grad * sample.spreads[row * size + column] - entropy_weight;
  }
}

}  // namespace qflint::kernels
