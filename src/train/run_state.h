#pragma once

#include <cstdint>
#include <optional>

#include "io/archive.h"
#include "train/evaluate.h"

namespace qflint {

/// All the state that a Trainer itself carries from step to step.
struct RunState {
  /// `shape` is any of the agent's policies, and gives the network for the best policy's weights.
  void visit(const Archive& archive, const Policy& shape);

  Progress progress;
  /// The agent's counts when due rows, evaluations and snapshots were last handled.
  Counts settled;
  std::int64_t logged_steps = 0;  ///< This and the next two are as of the latest metrics row.
  std::int64_t logged_updates = 0;
  double logged_loss_sum = 0;
  std::optional<Policy> best_policy = {};  ///< The policy that scored `progress.best`.
  Episodes best_episodes = {};             ///< The episodes on which it was evaluated.
  std::int64_t inexact_at = -1;  ///< The step of the first resume that was not exact, if any.
};

}  // namespace qflint
