#pragma once

#include <array>

#include "envs/builtin.h"

namespace qflint::envs {

/// Acrobot-v1 (Sutton, 1996): swing a chain of two links above a line by turning its middle joint.
class Acrobot final : public BuiltinEnv {
 public:
  /// The first angle is from hanging straight down, and the second from the first link.
  struct State {
    double angle1 = 0;
    double angle2 = 0;
    double velocity1 = 0;
    double velocity2 = 0;
  };

  Acrobot() : BuiltinEnv({.count = 3}, /*time_limit=*/500) {}

  [[nodiscard]] ObservationSpace observation_space() const override { return {.shape = {6}}; }
  [[nodiscard]] std::optional<Picture> render() const override;
  State& state() { return state_; }

 private:
  void start(Random& random) override;
  Outcome advance(Action action, Random& random) override;
  Observation observe() override;

  State state_;
  std::array<float, 6> observation_{};
};

}  // namespace qflint::envs
