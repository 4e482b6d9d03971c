#pragma once

#include "kernels/tasks/task.h"

namespace qflint::kernels::tasks {

/// CartPole-v1 (Barto, Sutton and Anderson, 1983): push a cart left or right to keep a pole
/// upright.
struct CartPole {
  struct State {
    double position;
    double velocity;
    double angle;  ///< Clockwise from upright.
    double angular_velocity;
  };

  static constexpr int time_limit = 500;
  static constexpr int observation_size = 4;
  static constexpr double track_half_length = 2.4;

  bool hides_velocities = false;  ///< If set, the velocities are observed as zeros.

  static ObservationSpace observation_space() { return {.shape = {observation_size}}; }
  static ActionSpace action_space() { return {.count = 2}; }

  static QFLINT_HOST_DEVICE void reset(State& state, Random& random) {
    state.position = random.uniform(-0.05, 0.05);
    state.velocity = random.uniform(-0.05, 0.05);
    state.angle = random.uniform(-0.05, 0.05);
    state.angular_velocity = random.uniform(-0.05, 0.05);
  }

  static QFLINT_HOST_DEVICE Outcome step(State& state, Action action, Random& /*random*/) {
    constexpr double gravity = 9.8;
    constexpr double pole_mass = 0.1;
    constexpr double total_mass = 1 + pole_mass;
    constexpr double half_length = 0.5;
    constexpr double moment = pole_mass * half_length;
    constexpr double seconds = 0.02;
    constexpr double max_angle = 12 * pi / 180;

    auto& [position, velocity, angle, angular_velocity] = state;
    const double force = 20 * action.index - 10;
    const auto [sin, cos] = sin_cos(angle);
    const double push = (force + moment * (angular_velocity * angular_velocity) * sin) / total_mass;
    const double angular_acceleration =
        (gravity * sin - cos * push) /
        (half_length * (4.0 / 3 - pole_mass * (cos * cos) / total_mass));
    const double acceleration = push - moment * angular_acceleration * cos / total_mass;

    // Explicit Euler: positions move by the old velocities.
    position += seconds * velocity;
    velocity += seconds * acceleration;
    angle += seconds * angular_velocity;
    angular_velocity += seconds * angular_acceleration;
    return {.reward = 1,
            .terminated = beyond(position, track_half_length) || beyond(angle, max_angle)};
  }

  QFLINT_HOST_DEVICE void observe(const State& state, float* observation) const {
    observation[0] = static_cast<float>(state.position);
    observation[1] = unless_hidden(state.velocity, hides_velocities);
    observation[2] = static_cast<float>(state.angle);
    observation[3] = unless_hidden(state.angular_velocity, hides_velocities);
  }
};

}  // namespace qflint::kernels::tasks
