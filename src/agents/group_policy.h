#pragma once

#include <memory>
#include <vector>

#include "agents/agent_config.h"
#include "policy/model.h"

namespace qflint {

using Models = std::vector<std::shared_ptr<const PolicyModel>>;

/// A team's policy, from each group's. `groups` has each agent's.
std::shared_ptr<const PolicyModel> join_groups(const AgentConfig& team,
                                               const std::vector<int>& groups,
                                               const Models& actors);

}  // namespace qflint
