#pragma once

#include <vector>

#include "policy/team.h"

namespace qflint {

/// A team whose agents are in groups, each of which has one actor. Its network is that of a smaller
/// team, with one agent of each group, and the members of a group are rows of its batch.
struct Groups {
  /// `groups` has each agent's, numbered in the order in which they first come. Refuses a group
  /// whose members' spaces differ.
  Groups(const ObservationSpace& observations, const ActionSpace& actions,
         const std::vector<int>& groups);

  /// That of a group's first member.
  [[nodiscard]] const Share& share_of(std::size_t group) const {
    return team.shares[members[group][0]];
  }

  Team team;
  std::vector<std::vector<int>> members;
  int most_members = 0;
  ObservationSpace seen;  ///< What the network sees.
  /// Where each group's real values would start, and then how many there are, in that smaller team.
  std::vector<int> real_starts = {0};
};

}  // namespace qflint
