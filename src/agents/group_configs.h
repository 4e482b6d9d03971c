// From the settings of a team that has `team.networks` to those of a learner for each group.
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

/// For each agent, the number of its group by name, in the order in which they first come.
std::vector<int> groups_by_name(std::span<const std::string> agents);

struct GroupConfigs {
  /// Refuses settings that are not for a team in groups.
  explicit GroupConfigs(const AgentConfig& config);

  std::vector<int> numbers;  ///< Each agent's group.
  Groups groups;
  int state;  ///< The values of the state that follow an agent's own, if there are critics to see
              ///< them.
  std::vector<AgentConfig> configs;
};

}  // namespace qflint
