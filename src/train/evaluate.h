#pragma once

#include <cstdint>
#include <functional>

#include "envs/hosted_env.h"
#include "qflint/train.hpp"

namespace qflint {

/// Longer than the 108,000 frames at which an Atari game is cut.
inline constexpr std::int64_t steps_of_an_endless_episode = 120'000;

/// Which episodes an evaluation plays. Scores can be compared only if these are equal.
struct Episodes {
  int count = 0;
  std::uint64_t seed = 0;
  std::int64_t max_steps = 0;  ///< As in EvaluationSettings.

  bool operator==(const Episodes&) const = default;
};

/// `evaluate`, with a `watch` that can give it up by returning false. The episode that is under way
/// then counts as it stands.
Score play(Policy& policy, Env& env, const Episodes& episodes,
           const std::function<bool(const Env&)>& watch);

/// These two play episodes side by side where they can. `wanted` is asked after each step.
Score play_batched(const Policy& policy, Env& env, const Episodes& episodes,
                   const std::function<bool()>& wanted);
Score play_batched(const Policy& policy, VectorEnv& envs, const Episodes& episodes,
                   const std::function<bool()>& wanted);

/// Of episodes that were cut, and whatever the environment's host has found.
std::vector<Warning> warnings_on(const Score& score, std::int64_t max_steps, const Hosted* host);

}  // namespace qflint
