#pragma once

#include <array>

#include "envs/builtin.h"

namespace qflint::envs {

/// Pendulum-v1: swing a rod upright with a torque too weak to lift it, and hold it there.
class Pendulum final : public BuiltinEnv {
 public:
  struct State {
    double angle = 0;  ///< Anticlockwise from upright.
    double velocity = 0;
  };

  Pendulum() : BuiltinEnv({.low = {-2}, .high = {2}}, /*time_limit=*/200) {}

  [[nodiscard]] ObservationSpace observation_space() const override { return {.shape = {3}}; }
  [[nodiscard]] std::optional<Picture> render() const override;
  State& state() { return state_; }

 private:
  void start(Random& random) override;
  Outcome advance(Action action, Random& random) override;
  Observation observe() override;

  State state_;
  std::array<float, 3> observation_{};
};

}  // namespace qflint::envs
