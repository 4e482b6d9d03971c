// SAC's policy (Haarnoja et al., 2018). A row of `head` is a mean for each action value, then a log
// standard deviation for each, which is clamped to [-20, 2].
//
//   u = mean + std * noise          a = tanh u
//   log pi = sum of  -noise^2 / 2 - log std - log(2 pi) / 2 - log(1 - a^2)
#pragma once

#include "kernels/math/philox.h"
#include "kernels/ops/matrix.h"

namespace qflint::kernels {

inline constexpr float min_log_std = -20;
inline constexpr float max_log_std = 2;

/// noise = standard_normal(random_bits(draw, stream, row * size + column))
struct SquashedSample {
  static constexpr const char* name = "squashed_sample";

  const float* head;  ///< [rows][2 * size]
  int rows;
  int size;
  Draw draw;
  Stream stream;

  Matrix actions;            ///< [rows][size]
  float* spreads;            ///< [rows][size]: std * noise, kept for the backward pass.
  float* log_probabilities;  ///< [rows]
};

/// The gradients of the actor's loss, mean(alpha log pi - min q), and of the temperature's,
/// -log alpha * mean(log pi + target_entropy). g comes from the critic (twin) with the lowest q,
/// the first on ties. If `q` is null, g is the mean over all the critics:
///
///   dL/du       = g (1 - a^2) + 2 a alpha / rows       as d(-log(1 - a^2))/du = 2 a
///   dL/dmean    = dL/du
///   dL/dlog_std = dL/du * spread - alpha / rows        or 0 if the head is outside the clamp
struct SquashedBackward {
  static constexpr const char* name = "squashed_backward";

  SquashedSample sample;          ///< The forward operation, which has already run.
  const float* q;                 ///< [twins][rows], optional.
  const float* action_gradients;  ///< [twins][rows][size]: each twin's g, the gradient of -mean q.
  const float* log_temperature;   ///< [1]
  float target_entropy;

  float* head_grad;             ///< Like `head`.
  float* temperature_gradient;  ///< [1]
  int twins = 2;
  const float* weights = nullptr;  ///< [rows], optional: used only in the temperature's loss.
};

}  // namespace qflint::kernels
