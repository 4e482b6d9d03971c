// Exploration, for every environment at once. Element i takes its randomness from
// random_bits(seed, exploration, *draws, i). The draw is then counted, unless it was greedy: so to
// act greedily leaves the exploration to come as it was.
#pragma once

#include <cstdint>

#include "kernels/ops/schedule.h"
#include "kernels/ops/step_batch.h"

namespace qflint::kernels {

/// All zeros is greedy.
struct ExplorationRates {
  double epsilon = 0;  ///< The chance of a uniformly random action.
  double noise_scale = 0;
};

struct ExplorationSchedule {
  Schedule epsilon = {.start = 0, .end = 0};
  Schedule noise_scale = {.start = 0, .end = 0};
  std::int64_t random_steps = 0;  ///< Until then, epsilon is 1.
};

struct Exploring {
  const ExplorationRates* rates;  ///< Or null, for those of the schedule.
  ExplorationSchedule schedule;
  CountsView counts;
  std::uint64_t seed;
  std::uint64_t* draws;
  const std::uint8_t* flags;  ///< [rows]. Where an episode starts, its exploration starts afresh.
};

/// A random action that is still being repeated (Dabney et al., 2021).
struct Hold {
  std::int32_t action;
  std::int32_t steps_left;
};

/// With chance epsilon any legal action, held for 1 to `longest_hold` steps while it stays legal.
/// Otherwise the best legal one.
struct EpsilonGreedy {
  static constexpr const char* name = "epsilon_greedy";

  Exploring exploring;
  int rows;
  int action_count;
  int longest_hold;
  const float* q;  ///< [rows][action_count]. It is not read if epsilon is 1.
  const std::uint8_t*
      masks;              ///< Likewise, for the rows whose flag says so. Each has a legal action.
  Hold* holds;            ///< [rows]
  std::int32_t* actions;  ///< [rows]
};

/// With chance epsilon a whole action is uniform. Otherwise, with n drawn from N(0, 1):
///
///   a deterministic actor   noise += sigma n - theta noise        a = head + noise_scale noise
///   a squashed Gaussian     a = tanh(mean + std n), or tanh(mean) if noise_scale is 0
///
/// That noise is Ornstein and Uhlenbeck's, and with a theta of 1 it is Gaussian. `a` is clipped to
/// [-1, 1], which is then stretched to the bounds.
struct NoisyActions {
  static constexpr const char* name = "noisy_actions";

  Exploring exploring;
  int rows;
  int size;
  bool squashed;
  double sigma;
  double theta;
  const float* heads;   ///< [rows][size]; or if squashed, [rows][the means, the log deviations].
  const float* bounds;  ///< [low, high][size]
  double* noise;        ///< These three are [rows][size].
  float* actions;
  float* unit_actions;  ///< The actions taken back to [-1, 1], as a buffer keeps them.
};

}  // namespace qflint::kernels
