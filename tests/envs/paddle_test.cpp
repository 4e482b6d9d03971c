#include "envs/paddle.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>

namespace qflint::envs {
namespace {

/// The share of 10,000 balls that a player returns, with a standard error under 0.005.
double returned_share(const std::function<Action(const Paddle&)>& player) {
  constexpr int balls = 10'000;
  Paddle env(8, 8, false);
  env.reset(0);
  int returns = 0;
  for (int ball = 0; ball < balls;) {
    const Step step = env.step(player(env));
    EXPECT_FALSE(step.terminated);
    ball += static_cast<int>(step.reward != 0);
    returns += static_cast<int>(step.reward == 1);
    if (step.terminated || step.truncated) env.reset({});
  }
  return 1.0 * returns / balls;
}

TEST(Paddle, BlindPlayReturnsUnderAQuarter) {
  Random random{.seed = 1};
  EXPECT_LT(returned_share([&](const Paddle&) { return random.index(3); }), 0.25);
  for (const int move : {Paddle::left, Paddle::stay, Paddle::right}) {
    EXPECT_LT(returned_share([&](const Paddle&) { return move; }), 0.25) << move;
  }
}

TEST(Paddle, TheScriptedPlayerReturnsTenBallsAndIsTruncated) {
  Paddle env(16, 16, false);
  for (int seed = 0; seed < 100; ++seed) {
    env.reset(seed);
    float score = 0;
    Step step;
    while (!step.terminated && !step.truncated) {
      step = env.step(env.scripted_action());
      score += step.reward;
    }
    EXPECT_EQ(score, 10);
    EXPECT_EQ(step.reward, 1);
    EXPECT_FALSE(step.terminated);
  }
}

/// The centre of the pixels above the bat, weighted by a power of their first channel.
Point centre_of_light(const Observation& frame, int power) {
  const int height = frame.shape()[0];
  const int width = frame.shape()[1];
  Point sum;
  double total = 0;
  for (int y = 0; y < height * 7 / 8; ++y) {
    for (int x = 0; x < width; ++x) {
      const double weight = std::pow(frame.pixels()[(y * width + x) * frame.shape()[2]], power);
      sum = {sum.x + weight * x / width, sum.y + weight * y / height};
      total += weight;
    }
  }
  return {sum.x / total, sum.y / total};
}

TEST(Paddle, OneFrameShowsWhichWayTheBallFlies) {
  for (Paddle env :
       {Paddle(16, 16, false), Paddle(84, 84, true), Paddle(88, 80, false), Paddle(17, 65, true)}) {
    env.reset(0);
    for (int i = 1; i <= 6 * Paddle::flight; ++i) {
      const Observation frame = env.step(env.scripted_action()).observation;
      const int since_bounce = i % Paddle::flight;
      if (since_bounce < 5 || since_bounce > 10) continue;
      const bool falling = i / Paddle::flight % 2 == 0;
      const double lead = centre_of_light(frame, 8).y - centre_of_light(frame, 1).y;
      ASSERT_GT(falling ? lead : -lead, 0.01) << "step " << i << ", height " << frame.shape()[0];
    }
  }
}

TEST(Paddle, TheBatIsBrightAndMovesAsItsActionsSay) {
  for (const int size : {16, 84}) {
    for (const int move : {Paddle::left, Paddle::stay, Paddle::right}) {
      Paddle env(size, size, false);
      env.reset(0);
      for (int i = 0; i < 4; ++i) env.step(move);
      const std::span bottom_row = env.step(move).observation.pixels().last(size);
      EXPECT_GT(bottom_row[size * (1 + 4 * move) / 10], 128) << size << ", " << move;
      EXPECT_LE(size - std::ranges::count(bottom_row, 0), size / 4);
    }
  }
}

}  // namespace
}  // namespace qflint::envs
