#pragma once

#include "kernels/tasks/task.h"

namespace qflint::kernels::tasks {

/// MountainCar-v0 (Moore, 1990): rock a weak car out of a valley. The actions are push left, do
/// nothing and push right.
struct MountainCar {
  struct State {
    double position;
    double velocity;
  };

  static constexpr int time_limit = 200;
  static constexpr int observation_size = 2;
  static constexpr double goal_position = 0.5;

  bool hides_velocities = false;  ///< If set, the velocity is observed as zero.

  static ObservationSpace observation_space() { return {.shape = {observation_size}}; }
  static ActionSpace action_space() { return {.count = 3}; }

  static QFLINT_HOST_DEVICE void reset(State& state, Random& random) {
    state = {random.uniform(-0.6, -0.4), 0};
  }

  static QFLINT_HOST_DEVICE Outcome step(State& state, Action action, Random& /*random*/) {
    constexpr double min_position = -1.2;
    constexpr double max_position = 0.6;
    constexpr double force = 0.001;
    constexpr double gravity = 0.0025;
    constexpr double max_speed = 0.07;

    const double push = (action.index - 1) * force - gravity * sin_cos(3 * state.position).cos;
    const double velocity = clamp(state.velocity + push, -max_speed, max_speed);
    const double position = state.position + velocity;
    state.position = clamp(position, min_position, max_position);
    // The left wall stops the car, and the goal counts only if its velocity is not negative.
    state.velocity = clamp(velocity, position <= min_position ? 0 : -max_speed, max_speed);
    return {.reward = -1, .terminated = (velocity >= 0 ? position : 0) >= goal_position};
  }

  QFLINT_HOST_DEVICE void observe(const State& state, float* observation) const {
    observation[0] = static_cast<float>(state.position);
    observation[1] = unless_hidden(state.velocity, hides_velocities);
  }
};

}  // namespace qflint::kernels::tasks
