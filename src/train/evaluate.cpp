#include "train/evaluate.h"

#include "core/require.h"
#include "core/text.h"
#include "train/hosted_env.h"
#include "train/tally.h"

namespace qflint {
namespace {

void require_same_spaces(const Policy& policy, const Env& env) {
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
}

}  // namespace

Score play(Policy& policy, Env& env, const Episodes& episodes,
           const std::function<bool(const Env&)>& watch) {
  require(episodes.count > 0, "an evaluation needs at least one episode, not {}", episodes.count);
  require(episodes.max_steps >= 0, "max_steps cannot be {}", episodes.max_steps);
  require_same_spaces(policy, env);

  const std::int64_t limit =
      episodes.max_steps > 0 ? episodes.max_steps : steps_of_an_endless_episode;
  Tally tally;
  std::int64_t cut = 0;
  bool wanted = true;
  for (int i = 0; wanted && i < episodes.count; ++i) {
    policy.reset();
    EpisodeTotals episode;
    Step step = {env.reset(i == 0 ? std::optional(episodes.seed) : std::nullopt)};
    wanted = watch(env);
    bool ended = false;
    do {
      step = env.step(policy.act(step.observation));
      episode.add(step);
      ended = step.terminated || step.truncated;
      wanted = watch(env) && wanted;
    } while (wanted && !ended && episode.length < limit);
    if (wanted && !ended) {
      ++cut;
      wanted = episodes.max_steps > 0;
    }
    tally.take(episode, env);
  }
  Score score = tally.score().value();
  score.cut_episodes = cut;
  return score;
}

Score evaluate(Policy& policy, Env& env, int episodes, std::uint64_t seed,
               const std::function<void(const Env&)>& watch, std::int64_t max_steps) {
  return play(policy, env, {episodes, seed, max_steps}, [&](const Env& playing) {
    if (watch) watch(playing);
    return true;
  });
}

std::vector<Warning> warnings_on(const Score& score, std::int64_t max_steps, const Env& env) {
  std::vector<Warning> found = warnings_of(env);
  if (score.cut_episodes == 0) return found;
  found.push_back(
      {"episode_cut",
       max_steps > 0
           ? fmt::format("evaluation.max_steps cut {} of an evaluation's {} episodes at {} "
                         "steps, so the score is of those steps alone. Raise it, or give the "
                         "task a time limit of its own",
                         score.cut_episodes, score.episodes, max_steps)
           : fmt::format("an episode had not ended after {} steps, so the evaluation stopped "
                         "there. Give the task a time limit, or set evaluation.max_steps",
                         steps_of_an_endless_episode)});
  return found;
}

}  // namespace qflint
