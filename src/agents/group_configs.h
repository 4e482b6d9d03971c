// Derives a learner's config for each group from multi-agent settings that have `team.networks`.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "agents/agent_config.h"
#include "policy/groups.h"

namespace qflint {

inline bool is_in_groups(const AgentConfig& config) {
  return config.members == 0 && team_of(config.settings).networks != TeamSettings::Networks::joint;
}

/// "adversary" for "adversary_0".
std::string group_name(const std::string& agent);

/// Each agent's group index. Agents are grouped by `group_name`, in order of first appearance.
std::vector<int> groups_by_name(std::span<const std::string> agents);

struct GroupConfigs {
  /// Refuses settings or spaces that cannot be trained in groups.
  explicit GroupConfigs(const AgentConfig& config);

  std::vector<int> numbers;  ///< Each agent's group.
  Groups groups;
  /// The size of the global state appended to each agent's observation; 0 without critics.
  int state;
  std::vector<AgentConfig> configs;
};

}  // namespace qflint
