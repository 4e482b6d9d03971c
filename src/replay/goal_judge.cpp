#include "replay/goal_judge.h"

#include <algorithm>

#include "core/require.h"
#include "core/space.h"

namespace qflint {

GoalJudge::GoalJudge(kernels::Device& device, const Goal& goal, std::size_t pairs,
                     bool clip_rewards)
    : device_(device),
      function_(goal.judge),
      clip_rewards_(clip_rewards),
      goals_(2 * pairs * goal.size),
      rewards_(pairs),
      successes_(pairs),
      device_goals_(device, goals_.size()),
      device_rewards_(device, pairs),
      device_successes_(device, pairs) {}

void GoalJudge::list_pairs(const kernels::Selection& selection) {
  device_.run(kernels::GatherGoals{selection, device_goals_.data(),
                                   device_goals_.data() + goals_.size() / 2});
}

void GoalJudge::judge() {
  device_goals_.download(goals_);
  std::ranges::fill(successes_, 0);
  const std::span<const float> goals = goals_;
  function_(goals.first(goals.size() / 2), goals.last(goals.size() / 2), rewards_, successes_);
  if (!all_finite(rewards_)) fail("the goal's judge gave a reward that is not finite");
  if (clip_rewards_) {
    for (float& reward : rewards_) reward = std::clamp(reward, -1.0F, 1.0F);
  }
  device_rewards_.upload(rewards_);
  device_successes_.upload(successes_);
}

}  // namespace qflint
