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
      pairs_(pairs),
      goal_size_(goal.size),
      goals_(2 * (pairs + most_real_steps) * goal_size_),
      rewards_(pairs + most_real_steps),
      successes_(rewards_.size()),
      device_goals_(device, 2 * pairs * goal_size_),
      device_rewards_(device, pairs),
      device_successes_(device, pairs) {
  paid_.reserve(most_real_steps);
}

void GoalJudge::list_pairs(const kernels::Selection& selection) {
  device_.run(kernels::GatherGoals{selection, device_goals_.data(),
                                   device_goals_.data() + pairs_ * goal_size_});
}

void GoalJudge::submit(kernels::GoalPair pair, float paid) {
  if (paid_.size() == most_real_steps) return;
  float* place = &goals_[(pairs_ + paid_.size()) * goal_size_];
  std::copy_n(pair.achieved, goal_size_, place);
  std::copy_n(pair.desired, goal_size_, place + goals_.size() / 2);
  paid_.push_back(paid);
}

void GoalJudge::judge(RewardAudit& audit) {
  const std::size_t count = pairs_ + paid_.size();
  const std::span achieved = std::span(goals_).first(count * goal_size_);
  const std::span desired = std::span(goals_).subspan(goals_.size() / 2, count * goal_size_);
  const std::size_t bytes = pairs_ * goal_size_ * sizeof(float);
  device_.download(achieved.data(), device_goals_.data(), bytes);
  device_.download(desired.data(), device_goals_.data() + pairs_ * goal_size_, bytes);

  const std::span rewards = std::span(rewards_).first(count);
  std::ranges::fill(successes_, 0);
  function_(achieved, desired, rewards, std::span(successes_).first(count));
  if (!all_finite(rewards)) fail("the goal's judge gave a reward that is not finite");
  if (clip_rewards_) {
    for (float& reward : rewards) reward = std::clamp(reward, -1.0F, 1.0F);
  }
  for (std::size_t i = 0; i < paid_.size(); ++i) audit.compare(paid_[i], rewards[pairs_ + i]);
  paid_.clear();
  device_rewards_.upload(rewards.first(pairs_));
  device_successes_.upload(std::span(successes_).first(pairs_));
}

}  // namespace qflint
