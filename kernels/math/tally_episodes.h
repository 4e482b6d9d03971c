#pragma once

#include <cstddef>

#include "kernels/math/normalise.h"
#include "kernels/ops/tally_episodes.h"

namespace qflint::kernels {

/// Returns 1 if the episode has ended, and otherwise 0.
QFLINT_HOST_DEVICE int tally_row(const TallyEpisodes& op, int row) {
  const std::ptrdiff_t first = std::ptrdiff_t{row} * op.agents;
  for (auto i = first; i < first + op.agents; ++i) op.returns[i] += op.rewards[i];
  ++op.lengths[row];
  if ((op.flags[row] & StepFlag::ended) == 0) return 0;

  double total = 0;
  for (auto i = first; i < first + op.agents; ++i) {
    total += op.returns[i];
    op.finished_returns[i] += op.returns[i];
    op.returns[i] = 0;
  }
  EpisodeSums& sums = op.finished[row];
  sums.scores = merged(sums.scores, {1, total / op.agents, 0});
  sums.steps += op.lengths[row];
  sums.successes += (op.flags[row] & StepFlag::success) != 0 ? 1 : 0;
  op.lengths[row] = 0;
  return 1;
}

}  // namespace qflint::kernels
