#pragma once

#include <cstdint>
#include <optional>

#include "io/archive.h"
#include "train/evaluate.h"

namespace qflint {

/// All that a Trainer itself remembers from step to step.
struct RunState {
  /// `shape` is any policy of the agent's.
  void visit(const Archive& archive, const Policy& shape);

  Progress progress;
  /// Where the agent stood when rows, evaluations and snapshots were last seen to.
  Counts settled;
  std::int64_t logged_steps = 0;  ///< At the latest row, as are the next two.
  std::int64_t logged_updates = 0;
  double logged_loss_sum = 0;
  std::optional<Policy> best_policy = {};  ///< The one that made `progress.best`...
  Episodes best_episodes = {};             ///< ...and what it played.
  std::int64_t inexact_at = -1;  ///< The step of the first resume that was not exact, if any.
};

}  // namespace qflint
