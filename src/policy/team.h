#pragma once

#include <vector>

#include "qflint/settings.hpp"
#include "qflint/space.hpp"

namespace qflint {

/// The columns that are one agent's, of a stacked observation and of an action.
struct Share {
  int observation_start;
  int observation_size;
  int action_start;
  int action_size;
};

/// The agents of a task with continuous actions. Most tasks have one.
struct Team {
  /// Refuses spaces that actors cannot serve.
  Team(const ObservationSpace& observations, const ActionSpace& actions,
       const FrameSettings& frames);

  [[nodiscard]] int agents() const { return static_cast<int>(shares.size()); }

  std::vector<Share> shares;
  int observation_size = 0;
  int action_size = 0;
};

}  // namespace qflint
