#include "envs/reach.h"

#include <gtest/gtest.h>

#include <cmath>

#include "support/play.h"

namespace qflint::envs {
namespace {

/// Each step must pay as the declared Goal does, or hindsight would learn another task.
int successes(const std::function<std::vector<float>(std::span<const float>)>& player,
              int episodes) {
  Reach env;
  const Goal goal = env.observation_space().goal.value();
  int count = 0;
  for (int episode = 0; episode < episodes; ++episode) {
    Step step{.observation = env.reset({})};
    while (!step.terminated && !step.truncated) {
      step = env.step(player(step.observation.floats()));
      const float* achieved = &step.observation.floats()[goal.achieved];
      const float* desired = &step.observation.floats()[goal.desired];
      const bool near =
          std::hypot(achieved[0] - desired[0], achieved[1] - desired[1]) <= goal.threshold;
      EXPECT_EQ(step.success, near);
      EXPECT_EQ(step.terminated, near && goal.success_terminates);
      EXPECT_EQ(step.reward, near ? goal.success_reward : goal.failure_reward);
    }
    count += static_cast<int>(step.terminated);
  }
  return count;
}

TEST(Reach, RandomPlayAlmostNeverArrives) {
  const test::Script player = test::random_player(Reach());
  EXPECT_LT(successes([&](auto /*seen*/) { return player(); }, 2000), 10);
}

TEST(Reach, SteeringAlwaysArrives) {
  const auto steer = [](std::span<const float> seen) {
    return std::vector{5 * (seen[4] - seen[0]), 5 * (seen[5] - seen[1])};
  };
  EXPECT_EQ(successes(steer, 500), 500);
}

TEST(Reach, TheWallsStopThePuck) {
  Reach env;
  Step step{.observation = env.reset(0)};
  for (int i = 0; i < 25; ++i) step = env.step(std::vector<float>{1, -1});
  const std::span<const float> seen = step.observation.floats();
  EXPECT_EQ(std::vector(seen.begin(), seen.begin() + 4), (std::vector<float>{1, -1, 0, 0}));
}

}  // namespace
}  // namespace qflint::envs
