#include "train/evaluate.h"

#include <algorithm>
#include <utility>

#include "core/require.h"
#include "core/text.h"
#include "envs/dynamics_vector.h"
#include "envs/env_list.h"
#include "train/collector.h"
#include "train/tally.h"

namespace qflint {
namespace {

/// Checks that the policy suits the environment, and returns the step limit for an episode.
template <class Environment>
std::int64_t check_play(const Policy& policy, const Environment& env, const Episodes& episodes) {
  require(episodes.count > 0, "an evaluation needs at least one episode, not {}", episodes.count);
  require(episodes.max_steps >= 0, "max_steps cannot be {}", episodes.max_steps);
  require(policy.observation_space().shape == env.observation_space().shape,
          "the policy takes observations of shape {}, but the environment gives {}",
          format_shape(policy.observation_space().shape),
          format_shape(env.observation_space().shape));
  const auto kind = [](const ActionSpace& space) {
    return space.count > 0 ? "discrete" : "continuous";
  };
  require((policy.action_space().count > 0) == (env.action_space().count > 0),
          "the policy's actions are {}, but the environment's are {}", kind(policy.action_space()),
          kind(env.action_space()));
  require(policy.action_space().count == env.action_space().count,
          "the policy has {} actions, but the environment has {}", policy.action_space().count,
          env.action_space().count);

  require(policy.action_space().low.size() == env.action_space().low.size(),
          "the policy gives {} action values, but the environment takes {}",
          policy.action_space().low.size(), env.action_space().low.size());
  return episodes.max_steps > 0 ? episodes.max_steps : steps_of_an_endless_episode;
}

/// Plays one episode in each of a VectorEnv's first `count` environments. The rest step unscored.
class SideBySide {
 public:
  SideBySide(const Policy& policy, VectorEnv& envs)
      : envs_(envs),
        size_(envs.size()),
        policy_(policy.batched(size_)),
        step_(envs.observation_space(), envs.action_space(), size_),
        observations_(size_),
        actions_(size_),
        episodes_(size_),
        scores_(size_) {}

  void start(std::span<const std::uint64_t> seeds, int count) {
    envs_.reset(seeds, step_.observations);
    policy_.reset();
    count_ = left_ = count;
    std::ranges::fill(scores_, std::nullopt);
  }

  void step() {
    for (int i = 0; i < size_; ++i) observations_[i] = step_.observations[i];
    policy_.act(observations_, actions_);
    step_and_read(envs_, actions_, step_, [&] {
      for (int i = 0; i < count_; ++i) {
        if (!scores_[i]) read_step(i);
      }
    });
  }

  [[nodiscard]] int still_running() const { return left_; }

  /// Unfinished episodes count with their returns so far.
  void finish(Tally& tally) {
    for (int i = 0; i < count_; ++i) {
      if (episodes_[i].returns.empty()) episodes_[i].returns = {0};
      tally.take(episodes_[i], scores_[i] ? *scores_[i] : envs_.score(i, episodes_[i].returns));
    }
  }

 private:
  void read_step(int i) {
    if (step_.skipped[i] != 0) {
      policy_.reset(i);
      return episodes_[i].clear();
    }
    const Step step = step_of(step_, i);
    episodes_[i].add(step);
    if (!step.terminated && !step.truncated) return;
    scores_[i] = envs_.score(i, episodes_[i].returns);
    --left_;
  }

  VectorEnv& envs_;
  int size_;
  Policy policy_;
  VectorStep step_;
  std::vector<Observation> observations_;
  std::vector<Action> actions_;
  std::vector<EpisodeTotals> episodes_;
  std::vector<std::optional<double>> scores_;  ///< Set for the episodes that have ended.
  int count_ = 0;
  int left_ = 0;
};

}  // namespace

Score play(Policy& policy, Env& env, const Episodes& episodes,
           const std::function<bool(const Env&)>& watch) {
  const std::int64_t limit = check_play(policy, env, episodes);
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
    tally.take(episode, env.score(episode.returns));
  }
  Score score = tally.score().value();
  score.cut_episodes = cut;
  return score;
}

Score play_batched(const Policy& policy, VectorEnv& envs, const Episodes& episodes,
                   const std::function<bool()>& wanted) {
  const auto* list = dynamic_cast<const EnvList*>(&envs);
  if (list != nullptr && list->size() == 1)
    return play_batched(policy, (*list)[0], episodes, wanted);

  const std::int64_t limit = check_play(policy, envs, episodes);
  SideBySide players(policy, envs);
  std::vector seeds = environment_seeds(static_cast<std::int64_t>(episodes.seed), envs.size());
  seeds[0] = episodes.seed;
  Tally tally;
  std::int64_t cut = 0;
  bool going = true;
  for (int left = episodes.count; going && left > 0; left -= envs.size()) {
    players.start(std::exchange(seeds, {}), std::min(left, envs.size()));
    for (std::int64_t steps = 0; going && steps < limit && players.still_running() > 0; ++steps) {
      players.step();
      going = wanted();
    }
    if (going && players.still_running() > 0) {
      cut += players.still_running();
      going = episodes.max_steps > 0;
    }
    players.finish(tally);
  }
  Score score = tally.score().value();
  score.cut_episodes = cut;
  return score;
}

Score play_batched(const Policy& policy, Env& env, const Episodes& episodes,
                   const std::function<bool()>& wanted) {
  constexpr std::size_t most_rows = 256;
  constexpr std::size_t most_values = 1 << 18;
  envs::DynamicsEnv* dynamics = envs::as_dynamics(env);
  const std::size_t rows =
      std::min({static_cast<std::size_t>(std::max(episodes.count, 1)), most_rows,
                most_values / std::max<std::size_t>(env.observation_space().size(), 1)});
  if (dynamics != nullptr && rows > 1) {
    envs::DynamicsVector batch(*dynamics, static_cast<int>(rows));
    return play_batched(policy, batch, episodes, wanted);
  }
  Policy own = policy;
  return play(own, env, episodes, [&](const Env& /*env*/) { return wanted(); });
}

Score evaluate(Policy& policy, Env& env, int episodes, std::uint64_t seed,
               const std::function<void(const Env&)>& watch, std::int64_t max_steps) {
  if (!watch && envs::as_dynamics(env) != nullptr) {
    return play_batched(policy, env, {episodes, seed, max_steps}, [] { return true; });
  }
  return play(policy, env, {episodes, seed, max_steps}, [&](const Env& playing) {
    if (watch) watch(playing);
    return true;
  });
}

Score evaluate_batched(const Policy& policy, VectorEnv& envs, int episodes, std::uint64_t seed,
                       std::int64_t max_steps) {
  return play_batched(policy, envs, {episodes, seed, max_steps}, [] { return true; });
}

std::vector<Warning> warnings_on(const Score& score, std::int64_t max_steps, const Hosted* host) {
  std::vector<Warning> found = warnings_of(host);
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
