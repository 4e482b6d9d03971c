#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "qflint/agent.hpp"
#include "qflint/env.hpp"
#include "qflint/policy.hpp"
#include "qflint/vector_env.hpp"

namespace qflint {

/// Means over some episodes.
struct Score {
  std::int64_t episodes = 0;
  double return_mean = 0;
  double return_std = 0;
  double length_mean = 0;
  std::optional<double> success_rate = {};  ///< Where the task has a goal.
  std::optional<double> invalid_mean = {};  ///< Commands an episode, where the task rejects some.
  std::vector<double> agent_returns = {};   ///< With several agents, each one's own mean return.
  std::int64_t cut_episodes = 0;            ///< Those that were cut short at `max_steps`.
};

/// Plays whole episodes greedily. `watch` is called after each reset and each step. `max_steps` is
/// as in EvaluationSettings.
QFLINT_API Score evaluate(Policy& policy, Env& env, int episodes, std::uint64_t seed,
                          const std::function<void(const Env&)>& watch = {},
                          std::int64_t max_steps = 0);

/// The same on every environment of a vector at once. They all start each set of episodes together,
/// so that short episodes are not favoured.
QFLINT_API Score evaluate_batched(const Policy& policy, VectorEnv& envs, int episodes,
                                  std::uint64_t seed, std::int64_t max_steps = 0);

struct EvaluationSettings {
  std::int64_t every = 10'000;  ///< Steps. There is one at the end in any case.
  int episodes = 10;
  double stop_at = std::numeric_limits<double>::infinity();  ///< A mean return that ends the run.
  /// Cuts each episode after this many steps. With 0, one that reaches 120,000 is taken to have no
  /// end, and is the evaluation's last.
  std::int64_t max_steps = 0;
};

/// Numbered copies of the policy as it trains.
struct SnapshotSettings {
  std::int64_t every = 0;  ///< Steps; 0 is never.
  int keep = 5;            ///< The latest.
};

/// When the folder's checkpoint is replaced, besides at the start and the end. 0 is never.
struct CheckpointSettings {
  std::int64_t every = 0;  ///< Steps.
  double seconds = 300;    ///< Since the last one.
  bool replay = true;      ///< As in SaveOptions.
};

struct TrainSettings {
  std::int64_t steps = 100'000;    ///< The agent's total at which the run ends.
  std::int64_t seed = 0;           ///< Of the episodes.
  std::int64_t log_every = 1'000;  ///< Steps; 0 is at the end of each episode.
  EvaluationSettings evaluation = {};
  SnapshotSettings snapshots = {};
  CheckpointSettings checkpoint = {};
  /// For metrics, policies and the checkpoint: new or empty, unless `resume`. Optional.
  std::filesystem::path folder = {};
  /// If the folder holds a run, carry it on: the agent takes on the state of its checkpoint. It
  /// must have the run's task, spaces and settings, but for the device and the optimisers'.
  bool resume = false;
  std::map<std::string, std::string> notes = {};  ///< Extra metadata for the policy files.
};

struct Progress {
  Counts counts;
  double seconds = 0;
  std::optional<Score> training = {};  ///< Of the latest logged episodes, exploration and all.
  std::optional<Score> best = {};      ///< The best evaluation so far.
  /// Why this resumed run will not equal an unbroken one. Empty if it will.
  std::string inexact = {};
  std::optional<Score> final = {};  ///< Once the run has ended, the evaluation of its last policy.
  std::vector<Warning> warnings = {};  ///< So far, and one of each kind.
};

/// It keeps just these two members, so `auto [progress, policy] = train(...)` works for good.
struct TrainResult {
  Progress progress;
  Policy policy;  ///< The one that made `progress.best`.
};

using EnvFactory = std::function<std::unique_ptr<Env>()>;

/// Trains on one environment for each that the agent expects, and evaluates on one more. `report`
/// is called about ten times a second, and ends the run in good order by returning false. An
/// evaluation is then given up if it takes more than three seconds.
QFLINT_API TrainResult train(Agent& agent, const EnvFactory& make_env,
                             const TrainSettings& settings,
                             const std::function<bool(const Progress&)>& report = {});

/// The same on a vector of as many environments as the agent expects. Evaluations play on another,
/// of any size.
QFLINT_API TrainResult train_batched(Agent& agent, VectorEnv& envs, VectorEnv& evaluation_envs,
                                     const TrainSettings& settings,
                                     const std::function<bool(const Progress&)>& report = {});

}  // namespace qflint
