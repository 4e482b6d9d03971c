#include "envs/tennis.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "support/play.h"

namespace qflint::envs {
namespace {

constexpr int ball_x = 4;  // In a frame.
constexpr int newest = Tennis::seen - Tennis::frame;

std::vector<float> copy_of(const Observation& observation) {
  return {observation.floats().begin(), observation.floats().end()};
}

TEST(Tennis, TheScriptReachesTheCap) {
  Tennis env;
  EXPECT_NEAR(test::mean_score(env, test::scripted_player(env), 100), 2.5, 1e-6);
}

TEST(Tennis, RandomPlayOnlySometimesSendsTheServeOver) {
  Tennis env;
  const double score = test::mean_score(env, test::random_player(env), 1000);
  EXPECT_GT(score, 0.01);
  EXPECT_LT(score, 0.05);
}

TEST(Tennis, NoConstantActionScores) {
  std::vector<std::array<float, 2>> grid;
  for (const float run : {-1.0F, -0.1F, 0.0F, 0.1F, 1.0F}) {
    for (const float jump : {0.0F, 0.5F, 1.0F}) grid.push_back({run, jump});
  }
  Tennis env;
  for (const auto& first : grid) {
    for (const auto& second : grid) {
      const std::vector action = {first[0], first[1], second[0], second[1]};
      EXPECT_LT(test::mean_score(
                    env, [&] { return std::vector(action); }, 1000),
                0.05)
          << testing::PrintToString(action);
    }
  }
}

TEST(Tennis, TheScoreIsTheBetterReturn) {
  EXPECT_EQ(Tennis().score(std::array{0.09, 0.2}), 0.2);
  EXPECT_EQ(Tennis().score(std::array{0.0, -0.01}), 0);
}

TEST(Tennis, ServesVaryInSideAndPlace) {
  Tennis env;
  std::set<int> tenths;
  for (int i = 0; i < 500; ++i) {
    tenths.insert(static_cast<int>(std::floor(10 * env.reset({}).floats()[ball_x])));
  }
  EXPECT_EQ(tenths.size(), 18U);  // All but the two beside the net.
}

TEST(Tennis, EachSeesThreeMomentsFromItsOwnSide) {
  Tennis env;
  const test::Script player = test::random_player(env);
  std::vector<float> before = copy_of(env.reset(0));
  for (int i = 0; i < 2000; ++i) {
    std::vector<float> action = player();
    std::copy_n(action.begin(), 2, action.begin() + 2);  // So the two rackets move alike.
    const Step step = env.step(action);
    const std::vector<float> now = copy_of(step.observation);
    for (int value = 0; value < Tennis::seen; ++value) {
      const bool sideways = value % Tennis::frame == ball_x || value % Tennis::frame == ball_x + 2;
      ASSERT_EQ(now[Tennis::seen + value], sideways ? -now[value] : now[value]);
      ASSERT_LT(std::abs(now[value]), 1.6);
    }
    ASSERT_TRUE(std::equal(now.begin(), now.begin() + newest, before.begin() + Tennis::frame));
    before = step.terminated ? copy_of(env.reset({})) : now;
  }
}

/// The returns from a ball that the second player has just hit, with both players standing still.
std::array<float, 2> returns_from(Tennis::Body ball) {
  Tennis env;
  env.reset(0);
  env.state().ball = ball;
  env.state().turn = 0;
  std::array<float, 2> returns{};
  for (Step step; !step.terminated;) {
    step = env.step(Tennis::Moves{});
    for (const int i : {0, 1}) returns[i] += step.rewards[i];
    EXPECT_FLOAT_EQ(step.reward, (step.rewards[0] + step.rewards[1]) / 2);
  }
  return returns;
}

TEST(Tennis, ACrossingPaysTheSenderAndAFaultCostsWhoeverMadeIt) {
  using Returns = std::array<float, 2>;
  EXPECT_EQ(returns_from({{-0.5, 0.1}, {0.14, 0.25}}), (Returns{-0.01F, 0.1F})) << "a drop";
  EXPECT_EQ(returns_from({{-0.5, 0.1}, {0.18, 0.25}}), (Returns{0, 0.1F - 0.01F})) << "an out";
  EXPECT_EQ(returns_from({{-0.5, 0.1}, {0.14, 0.1}}), (Returns{0, -0.01F})) << "in the net";
  EXPECT_EQ(returns_from({{-0.5, 0.1}, {0.03, 0.25}}), (Returns{0, -0.01F})) << "short";
  EXPECT_GE(returns_from({{-0.5, 0.1}, {0.11, 0.25}})[0], 0.1F - 0.01F) << "on the racket";
}

}  // namespace
}  // namespace qflint::envs
