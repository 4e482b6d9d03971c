#pragma once

#include <array>
#include <optional>
#include <span>

#include "envs/builtin.h"
#include "envs/canvas.h"

namespace qflint::envs {

/// Two rackets keep a ball in play over a net. Each runs (towards the net is negative) and jumps.
/// The reward is 0.1 for sending the ball over. Dropping it, or hitting it out or into the net,
/// gives -0.01 and ends the episode. Lengths are in half courts from the foot of the net, and times
/// in steps.
class Tennis final : public BuiltinEnv {
 public:
  static constexpr int players = 2;
  static constexpr int frame = 8;         ///< Values that a player observes per step.
  static constexpr int seen = 3 * frame;  ///< A player's observation: three frames, oldest first.

  using Moves = std::array<float, std::size_t{2} * players>;

  struct Body {
    Point at;
    Point velocity;
  };

  struct State {
    Body ball;                            ///< The first player's half is x > 0.
    std::array<Body, players> rackets{};  ///< Each as its own player sees it, at x > 0.
    int turn = 0;                         ///< Whose racket may meet the ball.
    std::array<float, std::size_t{players} * seen> frames{};
  };

  Tennis();

  [[nodiscard]] ObservationSpace observation_space() const override;
  [[nodiscard]] double score(std::span<const double> returns) const override;
  [[nodiscard]] std::optional<Picture> render() const override;
  State& state() { return state_; }

  /// A scripted baseline: each player reads the state, and runs to where the ball will come down.
  [[nodiscard]] Moves scripted_action() const;

 private:
  void start(Random& random) override;
  Outcome advance(Action action, Random& random) override;
  Observation observe() override { return state_.frames; }
  void push_frames();

  /// Moves the ball, and returns the player at fault if the rally is over.
  std::optional<int> move_ball(const Body& racket_before, Random& random);

  State state_;
  std::array<float, players> rewards_{};
};

}  // namespace qflint::envs
