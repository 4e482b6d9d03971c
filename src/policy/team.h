#pragma once

#include <vector>

#include "nn/frames.h"

namespace qflint {

/// One agent's columns in a multi-agent team's observations, actions and masks.
struct Share {
  int observation_start;  ///< Its first column in a batch's matrix of vectors.
  int observation_size;
  /// Its first column in the actors' output, which critics read. An agent with discrete actions has
  /// a column for each.
  int action_start;
  int action_size;
  int value_start;  ///< Its first value in an Action, where a discrete action is one value.
  int mask_start;
  bool chooses;

  [[nodiscard]] int values() const { return chooses ? 1 : action_size; }
  [[nodiscard]] int mask_size() const { return chooses ? action_size : 1; }
};

/// The agents of a task with continuous actions, or with a separate action for each agent. Most
/// tasks have one agent.
struct Team {
  /// Refuses spaces that actors cannot serve.
  Team(const ObservationSpace& observations, const ActionSpace& actions, const Frames& frames);

  [[nodiscard]] int agents() const { return static_cast<int>(shares.size()); }

  /// One agent's action space, as if it were alone.
  [[nodiscard]] ActionSpace actions_of(int agent, const ActionSpace& all) const;

  std::vector<Share> shares;
  int observation_size = 0;  ///< Including any global state.
  int action_size = 0;
  int mask_size = 0;
  bool chooses = false;  ///< Whether any agent has discrete actions.
};

/// Output views for the actors' pass: each actor writes its columns of the team's actions.
inline std::vector<OutputView> outputs_of(const Team& team, kernels::Matrix actions) {
  std::vector<OutputView> outputs;
  outputs.reserve(team.shares.size());
  for (const Share& share : team.shares) outputs.push_back({actions.from(share.action_start)});
  return outputs;
}

}  // namespace qflint
