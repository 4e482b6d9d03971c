#pragma once

#include <cstdint>

#include "kernels/ops/normalise.h"
#include "kernels/ops/step_batch.h"
#include "qflint/counts.hpp"

namespace qflint::kernels {

/// Totals over the episodes that one environment has finished since the host last read them.
struct EpisodeSums {
  Moments scores;  ///< A score is the mean of the agents' returns.
  std::int64_t steps;
  std::int64_t successes;
};

/// Adds a step to each environment's episode, and a finished episode to that environment's sums. No
/// floating-point value is summed across environments, so their order cannot affect the result.
struct TallyEpisodes {
  static constexpr const char* name = "tally_episodes";

  int rows;
  int agents;
  const std::uint8_t* flags;  ///< [rows]
  const float* rewards;       ///< These three are [rows][agents].
  double* returns;
  double* finished_returns;
  std::int64_t* lengths;  ///< [rows]
  EpisodeSums* finished;  ///< [rows]
  Counts* counts;         ///< Its steps and episodes are incremented.
  /// With several ranks: the flags of all ranks' environments, which `counts` then counts instead.
  const std::uint8_t* all_flags = nullptr;
  int all_rows = 0;
};

}  // namespace qflint::kernels
