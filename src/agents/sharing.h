// Data-parallel training of one agent on several ranks. Each rank has a share of the environments,
// of the buffer and of every batch, and they all have the same weights.
#pragma once

#include "agents/agent_config.h"

namespace qflint {

/// Every rank calls this with the same config, whose settings are totals. With null ranks, it is
/// `make_agent`.
std::unique_ptr<Agent> make_shared_agent(const AgentConfig& whole, std::shared_ptr<Ranks> ranks);

/// The seed that a rank uses. Rank 0 uses the run's own seed.
inline std::int64_t seed_of_rank(std::int64_t seed, const Ranks* ranks) {
  return ranks != nullptr ? seed ^ (std::int64_t{ranks->rank()} << 48) : seed;
}

}  // namespace qflint
