#pragma once

#include <vector>

#include "policy/team.h"

namespace qflint {

/// A multi-agent team divided into groups, each of which shares one actor. The network is that of a
/// smaller team with one agent per group, and a group's members are rows of its batch.
struct Groups {
  /// `groups` gives each agent's group, numbered in order of first appearance. Refuses a group
  /// whose members' spaces differ.
  Groups(const ObservationSpace& observations, const ActionSpace& actions,
         const std::vector<int>& groups);

  /// The Share of a group's first member.
  [[nodiscard]] const Share& share_of(std::size_t group) const {
    return team.shares[members[group][0]];
  }

  Team team;
  std::vector<std::vector<int>> members;
  int most_members = 0;
  ObservationSpace seen;  ///< The network's observation space, with one agent per group.
  /// The offset of each group's continuous actions in that smaller team, and then their total.
  std::vector<int> real_starts = {0};
};

}  // namespace qflint
