#include "envs/bitflip.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

namespace qflint::envs {
namespace {

std::vector<float> bits_of(const Observation& observation) {
  return {observation.floats().begin(), observation.floats().end()};
}

TEST(BitFlip, StartsFromEveryUnsolvedPairAndNoOther) {
  for (const int size : {1, 2, 3}) {
    BitFlip env(size);
    std::set<std::vector<float>> starts;
    for (int episode = 0; episode < 2000; ++episode) starts.insert(bits_of(env.reset({})));
    EXPECT_EQ(starts.size(), (1 << size) * ((1 << size) - 1));
    for (const std::vector<float>& bits : starts) {
      EXPECT_TRUE(std::ranges::all_of(bits, [](float bit) { return bit == -1 || bit == 1; }));
      EXPECT_FALSE(std::equal(bits.begin(), bits.begin() + size, bits.begin() + size));
    }
  }
}

TEST(BitFlip, PaysAsItsGoalSaysUntilTheWrongBitsAreFlipped) {
  for (const int size : {1, 3, 12, 65}) {
    BitFlip env(size);
    const Goal goal = env.observation_space().goal.value();
    ASSERT_EQ(goal.size, size);
    std::vector<float> bits = bits_of(env.reset(size));
    const std::span achieved = std::span(bits).subspan(goal.achieved, size);
    const std::span desired = std::span(bits).subspan(goal.desired, size);

    Step step;
    for (int i = 0; i < size; ++i) {
      if (achieved[i] == desired[i]) continue;
      achieved[i] = desired[i];
      step = env.step(i);
      const bool solved = std::ranges::equal(achieved, desired);
      EXPECT_EQ(bits_of(step.observation), bits);
      EXPECT_EQ(step.reward, solved ? goal.success_reward : goal.failure_reward);
      EXPECT_EQ(step.reward, solved ? 0 : -1);
      EXPECT_EQ(step.terminated, solved);
      EXPECT_EQ(step.success, solved);
    }
    EXPECT_TRUE(step.terminated);
  }
}

TEST(BitFlip, IsTruncatedAfterAsManyStepsAsBits) {
  constexpr int size = 50;
  BitFlip env(size);
  env.reset(0);
  for (int i = 1; i <= size; ++i) {
    const Step step = env.step(0);
    EXPECT_EQ(step.truncated, i == size);
    EXPECT_FALSE(step.terminated);
    EXPECT_EQ(step.success, false);
  }
}

}  // namespace
}  // namespace qflint::envs
