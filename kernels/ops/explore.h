// Exploration, for every environment at once. Element i takes its randomness from
// random_bits(seed, exploration, *draws, i). `*draws` is then incremented, unless the actions were
// greedy, so that acting greedily does not change later exploration.
#pragma once

#include <cstdint>

#include "kernels/ops/schedule.h"
#include "kernels/ops/step_batch.h"

namespace qflint::kernels {

/// With both at zero, actions are greedy.
struct ExplorationRates {
  double epsilon = 0;  ///< The probability of a uniformly random action.
  double noise_scale = 0;
};

struct ExplorationSchedule {
  Schedule epsilon = {.start = 0, .end = 0};
  Schedule noise_scale = {.start = 0, .end = 0};
  std::int64_t random_steps = 0;  ///< Epsilon is 1 for this many initial steps.
};

struct Exploring {
  const ExplorationRates* rates;  ///< Null to follow `schedule`.
  ExplorationSchedule schedule;
  CountsView counts;
  std::uint64_t seed;
  std::uint64_t* draws;
  const std::uint8_t* flags;  ///< [rows], of StepFlag. An episode's start resets exploration state.
};

/// A random action that is still being repeated (Dabney et al., 2021).
struct Hold {
  std::int32_t action;
  std::int32_t steps_left;
};

/// With probability epsilon, a random legal action, repeated for 1 to `longest_hold` steps while it
/// stays legal. Otherwise the best legal action.
struct EpsilonGreedy {
  static constexpr const char* name = "epsilon_greedy";

  Exploring exploring;
  int rows;
  int action_count;
  int longest_hold;
  const float* q;  ///< [rows][action_count]. It is not read if epsilon is 1.
  /// Like `q`, and read only for rows flagged as `masked`. Each of those has a legal action.
  const std::uint8_t* masks;
  Hold* holds;            ///< [rows]
  std::int32_t* actions;  ///< [rows]
};

/// With probability epsilon the whole action is uniformly random. Otherwise, with n from N(0, 1):
///
///   a deterministic actor   noise += sigma n - theta noise        a = head + noise_scale noise
///   a squashed Gaussian     a = tanh(mean + std n), or tanh(mean) if noise_scale is 0
///
/// That is Ornstein-Uhlenbeck noise, which is plain Gaussian noise if theta is 1. `a` is clipped to
/// [-1, 1], and then rescaled to the bounds.
struct NoisyActions {
  static constexpr const char* name = "noisy_actions";

  Exploring exploring;
  int rows;
  int size;
  bool squashed;
  double sigma;
  double theta;
  const float* heads;   ///< [rows][size]; or if squashed, [rows][means, log standard deviations].
  const float* bounds;  ///< [low, high][size]
  double* noise;        ///< These three are [rows][size].
  float* actions;
  float* unit_actions;  ///< The actions rescaled to [-1, 1], as the replay buffer stores them.
};

}  // namespace qflint::kernels
