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

  for (int agent = 0, values = 0; agent < agent_count(actions); ++agent) {
    const int choices = actions.choices.empty() ? 0 : actions.choices[agent];
    const int reals = alone ? static_cast<int>(actions.low.size()) : actions.agents[agent];
    const Share& share = shares.emplace_back(
        Share{observation_size, alone ? frames.vector_size() : observations.agents[agent],
              action_size, choices > 0 ? choices : reals, values, mask_size, choices > 0});
    observation_size += share.observation_size;
    action_size += share.action_size;
    values += share.values();
    mask_size += share.mask_size();
    chooses = chooses || share.chooses;
  }
  observation_size += observations.state;
}

ActionSpace Team::actions_of(int agent, const ActionSpace& all) const {
  const Share& share = shares[agent];
  if (share.chooses) return {share.action_size, all.masked};
  const auto own = [&](const std::vector<float>& bounds) {
    const auto first = bounds.begin() + share.value_start;
    return std::vector(first, first + share.action_size);
  };
  return {.low = own(all.low), .high = own(all.high)};
}

}  // namespace qflint
