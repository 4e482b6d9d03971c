#include "policy/groups.h"

#include <algorithm>

#include "core/require.h"
#include "core/text.h"

namespace qflint {
namespace {

void require_alike(const Team& team, const ObservationSpace& observations,
                   const ActionSpace& actions, int a, int b) {
  const auto name = [&](int agent) {
    return observations.names.empty()
               ? fmt::format("agent {}", agent)
               : fmt::format("'{:.60}'", printable(observations.names[agent]));
  };
  const int sees_a = team.shares[a].observation_size;
  const int sees_b = team.shares[b].observation_size;
  const ActionSpace of_a = team.actions_of(a, actions);
  const ActionSpace of_b = team.actions_of(b, actions);
  if (sees_a == sees_b && of_a.count == of_b.count && of_a.low == of_b.low &&
      of_a.high == of_b.high)
    return;
  refuse("{} and {} cannot share weights, since {}. Choose other team.networks", name(a), name(b),
         sees_a != sees_b ? fmt::format("one sees {} values and the other {}", sees_a, sees_b)
                          : "their action spaces differ");
}

}  // namespace

Groups::Groups(const ObservationSpace& observations, const ActionSpace& actions,
               const std::vector<int>& groups)
    : team(observations, actions, {observations, {}}), seen{.shape = {0}} {
  require(team.agents() > 1 && std::ssize(groups) == team.agents(),
          "each of several agents needs a group");
  for (int agent = 0; agent < team.agents(); ++agent) {
    const Share& share = team.shares[agent];
    const std::size_t group = groups[agent];
    require(group <= members.size(), "groups are numbered in order");
    if (group == members.size()) {
      members.emplace_back();
      seen.shape[0] += seen.agents.emplace_back(share.observation_size);
      real_starts.push_back(real_starts.back() + (share.chooses ? 0 : share.action_size));
    }
    members[group].push_back(agent);
    most_members = std::max(most_members, static_cast<int>(members[group].size()));
    require_alike(team, observations, actions, members[group][0], agent);
  }
}

}  // namespace qflint
