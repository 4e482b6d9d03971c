#pragma once

#include <memory>
#include <vector>

#include "agents/agent_config.h"
#include "policy/model.h"

namespace qflint {

using Models = std::vector<std::shared_ptr<const PolicyModel>>;

/// Joins the groups' policies into one multi-agent policy. `groups` has each agent's group index.
std::shared_ptr<const PolicyModel> join_groups(const AgentConfig& team,
                                               const std::vector<int>& groups,
                                               const Models& actors);

}  // namespace qflint
