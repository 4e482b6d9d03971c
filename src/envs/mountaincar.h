#pragma once

#include <array>

#include "envs/builtin.h"

namespace qflint::envs {

/// MountainCar-v0 (Moore, 1990): rock a weak car out of a valley. Actions push left, not, or right.
class MountainCar final : public BuiltinEnv {
 public:
  struct State {
    double position = 0;
    double velocity = 0;
  };

  MountainCar() : BuiltinEnv({.count = 3}, /*time_limit=*/200) {}

  [[nodiscard]] ObservationSpace observation_space() const override { return {.shape = {2}}; }
  [[nodiscard]] std::optional<Picture> render() const override;
  State& state() { return state_; }

 private:
  void start(Random& random) override;
  Outcome advance(Action action, Random& random) override;
  Observation observe() override;

  State state_;
  std::array<float, 2> observation_{};
};

}  // namespace qflint::envs
