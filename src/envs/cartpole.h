#pragma once

#include <array>

#include "envs/builtin.h"

namespace qflint::envs {

/// CartPole-v1 (Barto, Sutton and Anderson, 1983): push a cart left or right to keep a pole
/// upright.
class CartPole final : public BuiltinEnv {
 public:
  struct State {
    double position = 0;
    double velocity = 0;
    double angle = 0;  ///< Clockwise from upright.
    double angular_velocity = 0;
  };

  CartPole() : BuiltinEnv({.count = 2}, /*time_limit=*/500) {}

  [[nodiscard]] ObservationSpace observation_space() const override { return {.shape = {4}}; }
  [[nodiscard]] std::optional<Picture> render() const override;
  State& state() { return state_; }

 private:
  void start(Random& random) override;
  Outcome advance(Action action, Random& random) override;
  Observation observe() override;

  State state_;
  std::array<float, 4> observation_{};
};

}  // namespace qflint::envs
