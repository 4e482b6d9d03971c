#include "policy/team.h"

#include "core/require.h"
#include "core/space.h"

namespace qflint {

Team::Team(const ObservationSpace& observations, const ActionSpace& actions, const Frames& frames) {
  check(observations, actions);
  require(actions.continuous(),
          "this agent needs continuous actions, but the task has {} choices: use dqn, pqn or ppo",
          actions.count);
  const bool alone = agent_count(actions) == 1;
  require(alone || observations.type == ElementType::float32,
          "several agents need observations of float32");
  require(alone || frames.stack() == 1,
          "frames.stack must be 1 with several agents; stack in the environment");

  for (int agent = 0; agent < agent_count(actions); ++agent) {
    shares.push_back({observation_size, alone ? frames.vector_size() : observations.agents[agent],
                      action_size,
                      alone ? static_cast<int>(actions.low.size()) : actions.agents[agent]});
    observation_size += shares.back().observation_size;
    action_size += shares.back().action_size;
  }
}

}  // namespace qflint
