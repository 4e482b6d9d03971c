// Between an agent's normaliser and a policy, which has just the parts that it sees.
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

/// `given` count as 10,000 observations, unless they are those that it has already, as those of a
/// new agent's policy are.
inline void take_statistics(const PolicySettings& policy, std::span<const float> given,
                            const Frames& frames, Normaliser& normaliser) {
  if (!policy.normalise) return;
  std::vector<float> statistics = normaliser.statistics();
  copy_statistics(policy.network_frames(), given, frames, statistics);
  if (statistics != normaliser.statistics()) normaliser.assign(statistics, 10'000);
}

}  // namespace qflint
