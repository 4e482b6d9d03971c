#pragma once

#include <chrono>
#include <optional>

#include "core/setting.h"
#include "qflint/train.hpp"
#include "train/rollout.h"
#include "train/run_folder.h"

namespace qflint {

/// All but the seed, which is declared with the agent's, the folder and the notes.
Settings declare(TrainSettings& settings);

/// The training loop: act, step and learn, with logs, evaluations and snapshots at their intervals.
class Trainer {
 public:
  Trainer(Agent& agent, const EnvFactory& make_env, const TrainSettings& settings);

  TrainResult run(const std::function<bool(const Progress&)>& report);

  [[nodiscard]] const RunFolder& folder() const { return folder_; }

 private:
  /// Writes a row of metrics, and stops a run that has diverged.
  void log(bool with_evaluation);
  Score evaluate_and_keep_best();
  [[nodiscard]] double seconds() const;

  Agent& agent_;
  TrainSettings settings_;
  Rollout rollout_;
  std::unique_ptr<Env> evaluation_env_;
  RunFolder folder_;
  Progress progress_;
  std::optional<Policy> best_policy_;
  std::int64_t logged_updates_;
  double logged_loss_sum_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace qflint
