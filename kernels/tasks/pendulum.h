#pragma once

#include "kernels/tasks/task.h"

namespace qflint::kernels::tasks {

/// Pendulum-v1: swing a rod upright with a torque too weak to lift it, and hold it there.
struct Pendulum {
  struct State {
    double angle;  ///< Anticlockwise from upright.
    double velocity;
  };

  static constexpr int time_limit = 200;
  static constexpr int observation_size = 3;

  bool hides_velocities = false;  ///< If set, the velocity is observed as zero.

  static ObservationSpace observation_space() { return {.shape = {observation_size}}; }
  static ActionSpace action_space() { return {.low = {-2}, .high = {2}}; }

  static QFLINT_HOST_DEVICE void reset(State& state, Random& random) {
    state.angle = random.uniform(-pi, pi);
    state.velocity = random.uniform(-1, 1);
  }

  /// A uniform rod of unit mass and length, whose moment of inertia is 1/3.
  static QFLINT_HOST_DEVICE Outcome step(State& state, Action action, Random& /*random*/) {
    constexpr double gravity = 10;
    constexpr double time_step = 0.05;
    constexpr double max_speed = 8;

    auto& [angle, velocity] = state;
    const float torque = action.values[0];
    const double lean = wrap(angle);
    const double cost = lean * lean + 0.1 * velocity * velocity + 0.001 * torque * torque;

    const float push = 3 * torque;  // Gymnasium rounds this to single precision.
    const double acceleration = 1.5 * gravity * sin_cos(angle).sin + push;
    velocity = clamp(velocity + acceleration * time_step, -max_speed, max_speed);
    angle += velocity * time_step;
    return {.reward = static_cast<float>(-cost)};
  }

  QFLINT_HOST_DEVICE void observe(const State& state, float* observation) const {
    const SinCos rod = sin_cos(state.angle);
    observation[0] = static_cast<float>(rod.cos);
    observation[1] = static_cast<float>(rod.sin);
    observation[2] = unless_hidden(state.velocity, hides_velocities);
  }
};

}  // namespace qflint::kernels::tasks
