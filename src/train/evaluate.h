#pragma once

#include <cstdint>
#include <functional>

#include "envs/hosted_env.h"
#include "qflint/train.hpp"

namespace qflint {

/// Longer than the 108,000 frames at which an Atari game is truncated.
inline constexpr std::int64_t steps_of_an_endless_episode = 120'000;

/// Which episodes an evaluation plays. Scores can be compared only if these are equal.
struct Episodes {
  int count = 0;
  std::uint64_t seed = 0;
  std::int64_t max_steps = 0;  ///< As in EvaluationSettings.

  bool operator==(const Episodes&) const = default;
};

/// Like `evaluate`, but `watch` can stop it by returning false. The unfinished episode then counts
/// with its return so far.
Score play(Policy& policy, Env& env, const Episodes& episodes,
           const std::function<bool(const Env&)>& watch);

/// These two play episodes in parallel where they can, and stop if `wanted` is false after a step.
Score play_batched(const Policy& policy, Env& env, const Episodes& episodes,
                   const std::function<bool()>& wanted);
Score play_batched(const Policy& policy, VectorEnv& envs, const Episodes& episodes,
                   const std::function<bool()>& wanted);

/// Warns of episodes that hit the step limit, and adds any warnings from the environment's host.
std::vector<Warning> warnings_on(const Score& score, std::int64_t max_steps, const Hosted* host);

}  // namespace qflint
