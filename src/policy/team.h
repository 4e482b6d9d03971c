#pragma once

#include <vector>

#include "nn/frames.h"

namespace qflint {

/// The columns that are one agent's, of a batch's vectors and of an action.
struct Share {
  int observation_start;
  int observation_size;
  int action_start;
  int action_size;
};

/// The agents of a task with continuous actions. Most tasks have one.
struct Team {
  /// Refuses spaces that actors cannot serve.
  Team(const ObservationSpace& observations, const ActionSpace& actions, const Frames& frames);

  [[nodiscard]] int agents() const { return static_cast<int>(shares.size()); }

  std::vector<Share> shares;
  int observation_size = 0;
  int action_size = 0;
};

/// For a pass of the actors: each one's columns of the team's actions.
inline std::vector<OutputView> outputs_of(const Team& team, kernels::Matrix actions) {
  std::vector<OutputView> outputs;
  outputs.reserve(team.shares.size());
  for (const Share& share : team.shares) outputs.push_back({actions.from(share.action_start)});
  return outputs;
}

}  // namespace qflint
