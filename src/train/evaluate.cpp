#include "core/require.h"
#include "core/text.h"
#include "qflint/train.hpp"
#include "train/tally.h"

namespace qflint {

Score evaluate(Policy& policy, Env& env, int episodes, std::uint64_t seed,
               const std::function<void(const Env&)>& watch) {
  require(episodes > 0, "an evaluation needs at least one episode, not {}", episodes);
  require(policy.observation_space().shape == env.observation_space().shape,
          "the policy takes observations of shape {}, but the environment gives {}",
          format_shape(policy.observation_space().shape),
          format_shape(env.observation_space().shape));
  require(policy.action_space().count == env.action_space().count,
          "the policy has {} actions, but the environment has {}", policy.action_space().count,
          env.action_space().count);

  require(policy.action_space().low.size() == env.action_space().low.size(),
          "the policy gives {} action values, but the environment takes {}",
          policy.action_space().low.size(), env.action_space().low.size());

  Tally tally;
  for (int i = 0; i < episodes; ++i) {
    policy.reset();
    EpisodeTotals episode;
    Step step = {env.reset(i == 0 ? std::optional(seed) : std::nullopt)};
    if (watch) watch(env);
    while (!step.terminated && !step.truncated) {
      step = env.step(policy.act(step.observation));
      episode.add(step);
      if (watch) watch(env);
    }
    tally.take(episode, env);
  }
  return *tally.score();
}

}  // namespace qflint
