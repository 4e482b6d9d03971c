#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "envs/builtin.h"
#include "envs/canvas.h"

namespace qflint::envs {

/// A bat at the foot of a court, and a ball that leaves it at a random angle and bounces off the
/// walls. The reward is 1 for a hit and -1 for a miss, after which the ball is served again from
/// the floor. The court is a unit square, so the game is the same at any image size.
class Paddle final : public BuiltinEnv {
 public:
  enum Move { left, stay, right };

  static constexpr int balls = 10;   ///< Balls per episode.
  static constexpr int flight = 14;  ///< Steps from the far wall to the bat, or back.

  struct State {
    double bat = 0.5;
    std::array<Point, 4> trail{};  ///< The ball, then where it was on the steps before.
    double drift = 0;              ///< The ball's sideways movement per step.
    int steps_to_bat = 0;
  };

  Paddle(int height, int width, bool colour);

  [[nodiscard]] ObservationSpace observation_space() const override;
  [[nodiscard]] std::optional<Picture> render() const override;

  /// A scripted baseline, which reads the state and heads for where the ball will land.
  [[nodiscard]] Action scripted_action() const;

 private:
  void start(Random& random) override;
  Outcome advance(Action action, Random& random) override;
  Observation observe() override;
  void move_ball();
  void draw(Canvas canvas) const;

  int height_;
  int width_;
  int channels_;
  State state_;
  std::vector<std::uint8_t> frame_;
};

}  // namespace qflint::envs
