#pragma once

#include <cstdint>

#include "kernels/ops/normalise.h"
#include "kernels/ops/step_batch.h"
#include "qflint/counts.hpp"

namespace qflint::kernels {

/// The episodes that one environment has finished since the host last took them.
struct EpisodeSums {
  Moments scores;  ///< A score is the mean of the agents' returns.
  std::int64_t steps;
  std::int64_t successes;
};

/// Adds a step to each environment's episode, and an episode that ends to that environment's sums.
/// Nothing real is summed across environments, so their order cannot matter.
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
  Counts* counts;         ///< Its steps and episodes go up.
  /// With several ranks: the flags of all their environments, which are counted in place of these.
  const std::uint8_t* all_flags = nullptr;
  int all_rows = 0;
};

}  // namespace qflint::kernels
