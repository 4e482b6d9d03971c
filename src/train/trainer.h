#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "qflint/train.hpp"
#include "train/collector.h"
#include "train/run_folder.h"
#include "train/run_state.h"
#include "train/task.h"

namespace qflint {

/// The training loop: act, step and learn, with logs, evaluations, snapshots and checkpoints at
/// their intervals.
///
/// A checkpoint is saved after a step, and before any metrics row that the step makes due. So it is
/// unaffected by the extra evaluation that closes a run, and a resumed run writes what an
/// uninterrupted one would have.
class Trainer {
 public:
  /// Each is optional, and the first two end the run by returning false.
  struct Listeners {
    std::function<bool(const Progress&)> report = {};  ///< As for `train`.
    std::function<bool(const Metrics&)> on_row = {};
    std::function<void(const Warning&)> on_warning = {};
  };

  /// The environments for training, and those for evaluation.
  struct Environments {
    /// Makes `count` environments for training, and then one for evaluation.
    static Environments from(const EnvFactory& make_env, int count);

    std::shared_ptr<VectorEnv> training;
    std::shared_ptr<VectorEnv> evaluation;
  };

  /// Locks the folder and, to resume, reads its checkpoint. It writes nothing yet. A relative
  /// folder is from `base`, since making an environment may change the working directory.
  Trainer(Agent& agent, const EnvFactory& make_env, const TrainSettings& settings,
          const std::filesystem::path& base = working_directory());
  Trainer(Agent& agent, Environments envs, const TrainSettings& settings,
          const std::filesystem::path& base = working_directory());

  void write_config(const std::string& toml);
  TrainResult run(const Listeners& listeners);

  /// `run` calls this when it is due. Call it after `run` has thrown to keep the latest learning.
  void save_checkpoint();

  [[nodiscard]] const RunFolder& folder() const { return folder_; }
  [[nodiscard]] const Progress& progress() const { return state_.progress; }

 private:
  void load_checkpoint();
  [[nodiscard]] bool checkpoint_due() const;
  void open_folder();
  void close();
  [[nodiscard]] bool would_lose(const Policy& policy) const;

  /// The functions down to `join_rows` coordinate several ranks, and are trivial with one. The
  /// first returns the settings for this rank's folder, and the second whether to resume.
  const TrainSettings& agree_on_settings();
  bool agree_on_the_folder();
  [[nodiscard]] std::filesystem::path checkpoint_path() const;
  /// If any rank asks to end or to save a checkpoint, all the ranks do.
  struct Wishes {
    bool end = false;
    bool checkpoint = false;
  };
  Wishes agree_on(Wishes own);
  /// Returns whether the evaluation is still running. If any rank has been stopped, they all save.
  bool meet_in_evaluation(bool goes_on);
  std::optional<Score> shared_score_of(const Policy& policy);
  void join_rows(Metrics& row);

  void step();
  /// Switches to the agent's new learner, if a listener has replaced it, as by loading an agent.
  void follow_agent();
  /// Calls `report` if that is due. Returns whether the run should continue.
  bool tick(double now);

  /// Handles the metrics row, the evaluation and the snapshot that are due. Returns the row.
  std::optional<Metrics> settle(bool closing);
  [[nodiscard]] bool due(std::int64_t every) const;
  Metrics log(bool with_evaluation);

  /// These two return nothing if the evaluation was abandoned because the run is stopping.
  std::optional<Score> evaluate_and_keep_best();
  std::optional<Score> score_of(const Policy& policy);
  [[nodiscard]] Episodes evaluation_episodes() const;

  /// Keeps the first warning of each kind. `pass_on_warnings` delivers them to the listener.
  void warn(const std::optional<Warning>& warning);
  void pass_on_warnings();
  void warn_of_an_idle_call();
  void warn_of_still_weights();

  /// These two throw if the run has diverged. The first also brings the counts up to date.
  Statistics checked_statistics();
  Policy checked_policy();
  [[noreturn]] void diverged(std::string_view cause);

  [[nodiscard]] double seconds() const;

  Agent& agent_;
  TrainSettings settings_;
  Listeners listeners_;
  Environments envs_;
  std::shared_ptr<Learner> learner_;  ///< The learner that the collector was made for.
  std::unique_ptr<Collector> collector_;
  Task task_;
  std::optional<Warning> unsavable_;  ///< Checked before the folder is made.
  std::shared_ptr<Ranks> ranks_;      ///< Null for a single-process run.
  const TrainSettings no_folder_ = {};
  std::filesystem::path first_checkpoint_path_;
  RunFolder folder_;
  RunState state_;
  std::optional<Policy> latest_sound_policy_;
  Counts latest_sound_;  ///< The counts when the loss was last found to be finite.
  bool resumed_inexactly_ = false;
  Counts first_counts_;  ///< These two are from the start of `run`.
  std::vector<float> first_weights_;
  std::int64_t evaluated_steps_ = -1;  ///< These two are from the latest complete evaluation.
  Score latest_score_;
  std::size_t warnings_passed_on_ = 0;
  double reported_seconds_ = 0;
  std::optional<double> stopped_seconds_;  ///< When `report` asked the run to stop.
  std::optional<Score> unfinished_score_;  ///< The partial score of an abandoned evaluation.
  std::int64_t saved_steps_ = -1;
  double saved_seconds_ = 0;
  double earlier_seconds_ = 0;  ///< The time spent before the resume.
  std::chrono::steady_clock::time_point start_;
};

}  // namespace qflint
