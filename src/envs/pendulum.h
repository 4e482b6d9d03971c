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

  /// With `pixels`, all that it shows is its picture, drawn small.
  explicit Pendulum(bool pixels = false);

  [[nodiscard]] ObservationSpace observation_space() const override;
  [[nodiscard]] std::optional<Picture> render() const override;
  State& state() { return state_; }

 private:
  void start(Random& random) override;
  Outcome advance(Action action, Random& random) override;
  Observation observe() override;

  void draw(Picture& picture) const;

  State state_;
  Picture backdrop_;  ///< These two are empty unless it shows pixels.
  Picture frame_;
  std::array<float, 3> observation_{};
};

}  // namespace qflint::envs
