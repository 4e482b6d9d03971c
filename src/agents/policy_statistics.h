// Copies normalisation statistics between an agent and a policy, which has them only for the
// observation parts that it reads.
#pragma once

#include <vector>

#include "nn/normaliser.h"
#include "policy/model.h"

namespace qflint {

inline std::vector<float> statistics_for(const PolicySettings& policy, const Frames& frames,
                                         const Normaliser& normaliser) {
  if (!policy.normalise) return {};
  const Frames seen = policy.network_frames();
  std::vector<float> statistics(std::size_t{2} * seen.vector_size());
  copy_statistics(frames, normaliser.statistics(), seen, statistics);
  return statistics;
}

/// The `given` statistics count as 10,000 observations. Nothing changes if they equal the
/// normaliser's own, as those of a new agent's policy do.
inline void take_statistics(const PolicySettings& policy, std::span<const float> given,
                            const Frames& frames, Normaliser& normaliser) {
  if (!policy.normalise) return;
  std::vector<float> statistics = normaliser.statistics();
  copy_statistics(policy.network_frames(), given, frames, statistics);
  if (statistics != normaliser.statistics()) normaliser.assign(statistics, 10'000);
}

}  // namespace qflint
