#pragma once

#include <vector>

#include "nn/frames.h"

namespace qflint {

/// The columns that are one agent's.
struct Share {
  int observation_start;  ///< Of a batch's vectors.
  int observation_size;
  int action_start;  ///< Of what actors give and critics see. A choice has one for each action.
  int action_size;
  int value_start;  ///< Of an Action, in which a choice is one value.
  int mask_start;
  bool chooses;

  [[nodiscard]] int values() const { return chooses ? 1 : action_size; }
  [[nodiscard]] int mask_size() const { return chooses ? action_size : 1; }
};

/// The agents of a task whose actions are values. Most tasks have one.
struct Team {
  /// Refuses spaces that actors cannot serve.
  Team(const ObservationSpace& observations, const ActionSpace& actions, const Frames& frames);

  [[nodiscard]] int agents() const { return static_cast<int>(shares.size()); }

  /// One agent's, as if it were alone.
  [[nodiscard]] ActionSpace actions_of(int agent, const ActionSpace& all) const;

  std::vector<Share> shares;
  int observation_size = 0;  ///< With any state.
  int action_size = 0;
  int mask_size = 0;
  bool chooses = false;  ///< Whether any agent does.
};

/// For a pass of the actors: each one's columns of the team's actions.
inline std::vector<OutputView> outputs_of(const Team& team, kernels::Matrix actions) {
  std::vector<OutputView> outputs;
  outputs.reserve(team.shares.size());
  for (const Share& share : team.shares) outputs.push_back({actions.from(share.action_start)});
  return outputs;
}

}  // namespace qflint
