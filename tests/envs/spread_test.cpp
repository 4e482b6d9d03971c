// gymnasium_test.cpp compares its trajectories with mpe2's.
#include "envs/spread.h"

#include <gtest/gtest.h>

#include "support/play.h"

namespace qflint::envs {
namespace {

TEST(Spread, RandomPlayAndTheScriptScoreAsDocumented) {
  Spread env;
  EXPECT_NEAR(test::mean_score(env, test::random_player(env), 1000), -25.5, 0.8);
  EXPECT_NEAR(test::mean_score(env, test::scripted_player(env), 1000), -6.1, 0.3);
}

/// Two agents have the same nearest landmark, and the nearer of them has to leave it.
TEST(Spread, TheScriptTakesTheShortestAssignment) {
  Spread env;
  env.reset(0);
  env.state() = {.positions = {{0, 0}, {-1, 0}, {0, 1}},
                 .velocities = {},
                 .landmarks = {{0.5, 1}, {-0.3, 0}, {0.6, 0}}};
  for (int i = 0; i < 25; ++i) env.step(env.scripted_action());
  const Spread::State& end = env.state();
  EXPECT_LT((end.positions[0] - end.landmarks[2]).length(), 0.01);
  EXPECT_LT((end.positions[1] - end.landmarks[1]).length(), 0.01);
  EXPECT_LT((end.positions[2] - end.landmarks[0]).length(), 0.01);
}

}  // namespace
}  // namespace qflint::envs
