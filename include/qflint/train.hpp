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
  std::optional<double> success_rate = {};  ///< Set if the task has a goal.
  std::optional<double> invalid_mean = {};  ///< Rejected commands per episode, if any can be.
  std::vector<double> agent_returns = {};   ///< Multi-agent: each agent's mean return.
  std::int64_t cut_episodes = 0;            ///< Episodes that were truncated at `max_steps`.
};

/// Plays whole episodes greedily. `watch` is called after each reset and each step. `max_steps` is
/// as in EvaluationSettings.
QFLINT_API Score evaluate(Policy& policy, Env& env, int episodes, std::uint64_t seed,
                          const std::function<void(const Env&)>& watch = {},
                          std::int64_t max_steps = 0);

/// Like `evaluate`, on all the environments of a VectorEnv at once. They start each round of
/// episodes together, so that short episodes are not favoured.
QFLINT_API Score evaluate_batched(const Policy& policy, VectorEnv& envs, int episodes,
                                  std::uint64_t seed, std::int64_t max_steps = 0);

struct EvaluationSettings {
  std::int64_t every = 10'000;  ///< Steps between evaluations. There is always one at the end.
  int episodes = 10;
  double stop_at = std::numeric_limits<double>::infinity();  ///< A mean return that ends the run.
  /// Truncates each episode after this many steps. With 0, an episode that reaches 120,000 steps is
  /// assumed to be endless, and is the evaluation's last.
  std::int64_t max_steps = 0;
};

/// Numbered copies of the policy as it trains.
struct SnapshotSettings {
  std::int64_t every = 0;  ///< Steps between snapshots; 0 is never.
  int keep = 5;            ///< How many of the latest snapshots are kept.
};

/// When the folder's checkpoint is replaced, besides at the start and the end. 0 is never.
struct CheckpointSettings {
  std::int64_t every = 0;  ///< Steps between checkpoints.
  double seconds = 300;    ///< The longest time between checkpoints.
  bool replay = true;      ///< As in SaveOptions.
};

struct TrainSettings {
  std::int64_t steps = 100'000;    ///< The run ends when the agent's step count reaches this.
  std::int64_t seed = 0;           ///< The seed for the episodes.
  std::int64_t log_every = 1'000;  ///< Steps between log rows; 0 logs at the end of each episode.
  EvaluationSettings evaluation = {};
  SnapshotSettings snapshots = {};
  CheckpointSettings checkpoint = {};
  /// Optional: where metrics, policies and the checkpoint go. It is new or empty, unless `resume`.
  std::filesystem::path folder = {};
  /// If the folder holds a run, continue it: the agent loads the state of its checkpoint. The task,
  /// spaces and settings must match the run's, except for the device and the optimisers' settings.
  bool resume = false;
  std::map<std::string, std::string> notes = {};  ///< Extra metadata for the policy files.
};

struct Progress {
  Counts counts;
  double seconds = 0;
  std::optional<Score> training = {};  ///< The latest logged episodes, with exploration.
  std::optional<Score> best = {};      ///< The best evaluation so far.
  /// Why this resumed run will differ from an uninterrupted one. Empty if it will not.
  std::string inexact = {};
  std::optional<Score> final = {};  ///< Once the run has ended, the evaluation of its last policy.
  std::vector<Warning> warnings = {};  ///< The warnings so far, at most one of each kind.
};

/// This will always have just two members, so `auto [progress, policy] = train(...)` is safe.
struct TrainResult {
  Progress progress;
  Policy policy;  ///< The policy that scored `progress.best`.
};

using EnvFactory = std::function<std::unique_ptr<Env>()>;

/// Trains on `agent.environments()` environments, and evaluates on one more. `report` is called
/// about ten times a second, and can stop the run cleanly by returning false. An evaluation is then
/// abandoned if it takes more than three seconds.
QFLINT_API TrainResult train(Agent& agent, const EnvFactory& make_env,
                             const TrainSettings& settings,
                             const std::function<bool(const Progress&)>& report = {});

/// Like `train`, on a VectorEnv of `agent.environments()` environments. `evaluation_envs` may have
/// any size.
QFLINT_API TrainResult train_batched(Agent& agent, VectorEnv& envs, VectorEnv& evaluation_envs,
                                     const TrainSettings& settings,
                                     const std::function<bool(const Progress&)>& report = {});

}  // namespace qflint
