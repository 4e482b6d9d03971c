#include "envs/builtin.h"

#include <algorithm>

#include "core/require.h"
#include "core/space.h"

namespace qflint::envs {

Observation BuiltinEnv::reset(std::optional<std::uint64_t> seed) {
  episode_ = {.random = seed ? Random{.seed = *seed} : episode_.random, .running = true};
  start(episode_.random);
  return observe();
}

Step BuiltinEnv::step(Action action) {
  require(episode_.running, "{}: call reset before step",
          episode_.steps == 0 ? "no episode has started" : "the episode has ended");
  check(action, actions_);

  for (std::size_t i = 0; i < clipped_.size(); ++i) {
    clipped_[i] = std::clamp(action.values[i], actions_.low[i], actions_.high[i]);
  }
  action.values = clipped_;

  Outcome outcome = advance(action, episode_.random);
  for (const float own : outcome.rewards) {
    outcome.reward += own / static_cast<float>(outcome.rewards.size());
  }
  const bool truncated = ++episode_.steps == time_limit_;
  episode_.running = !outcome.terminated && !truncated;
  return {.observation = observe(),
          .reward = outcome.reward,
          .terminated = outcome.terminated,
          .truncated = truncated,
          .success = outcome.success,
          .rewards = outcome.rewards,
          .invalid = outcome.invalid};
}

}  // namespace qflint::envs
