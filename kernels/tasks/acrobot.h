#pragma once

#include "kernels/tasks/task.h"

namespace qflint::kernels::tasks {

/// Acrobot-v1 (Sutton, 1996): swing two links above a line, with a torque at the elbow alone.
struct Acrobot {
  struct State {
    double angle1;  ///< The upper link's angle from hanging straight down.
    double angle2;  ///< The lower link's angle, relative to the upper link.
    double velocity1;
    double velocity2;
  };

  static constexpr int time_limit = 500;
  static constexpr int observation_size = 6;

  bool hides_velocities = false;  ///< If set, the velocities are observed as zeros.

  static ObservationSpace observation_space() { return {.shape = {observation_size}}; }
  static ActionSpace action_space() { return {.count = 3}; }

  static QFLINT_HOST_DEVICE void reset(State& state, Random& random) {
    state.angle1 = random.uniform(-0.1, 0.1);
    state.angle2 = random.uniform(-0.1, 0.1);
    state.velocity1 = random.uniform(-0.1, 0.1);
    state.velocity2 = random.uniform(-0.1, 0.1);
  }

  static QFLINT_HOST_DEVICE Outcome step(State& state, Action action, Random& /*random*/) {
    const State next = runge_kutta(state, action.index - 1, 0.2);
    state.angle1 = wrap(next.angle1);
    state.angle2 = wrap(next.angle2);
    state.velocity1 = clamp(next.velocity1, -4 * pi, 4 * pi);
    state.velocity2 = clamp(next.velocity2, -9 * pi, 9 * pi);
    const double tip_height = -sin_cos(state.angle1).cos - sin_cos(state.angle1 + state.angle2).cos;
    const bool reached = tip_height > 1;
    return {.reward = reached ? 0.0F : -1.0F, .terminated = reached};
  }

  QFLINT_HOST_DEVICE void observe(const State& state, float* observation) const {
    const SinCos upper = sin_cos(state.angle1);
    const SinCos lower = sin_cos(state.angle2);
    observation[0] = static_cast<float>(upper.cos);
    observation[1] = static_cast<float>(upper.sin);
    observation[2] = static_cast<float>(lower.cos);
    observation[3] = static_cast<float>(lower.sin);
    observation[4] = unless_hidden(state.velocity1, hides_velocities);
    observation[5] = unless_hidden(state.velocity2, hides_velocities);
  }

  /// state + scale * rate.
  static QFLINT_HOST_DEVICE State moved(const State& state, double scale, const State& rate) {
    return {state.angle1 + scale * rate.angle1, state.angle2 + scale * rate.angle2,
            state.velocity1 + scale * rate.velocity1, state.velocity2 + scale * rate.velocity2};
  }

  /// The equations of motion in Sutton and Barto's notation. Each link has mass, length and moment
  /// of inertia 1, and its centre of mass halfway along.
  static QFLINT_HOST_DEVICE State derivative(const State& state, double torque) {
    constexpr double gravity = 9.8;
    const auto& [angle1, angle2, velocity1, velocity2] = state;
    const SinCos elbow = sin_cos(angle2);
    const double d1 = 3.5 + elbow.cos;
    const double d2 = 1.25 + 0.5 * elbow.cos;
    const double coupling = 0.5 * elbow.sin;
    const double phi2 = 0.5 * gravity * sin_cos(angle1 + angle2).sin;
    const double phi1 = 1.5 * gravity * sin_cos(angle1).sin + phi2 -
                        coupling * velocity2 * (velocity2 + 2 * velocity1);
    const double acceleration2 =
        (torque + d2 / d1 * phi1 - coupling * velocity1 * velocity1 - phi2) / (1.25 - d2 * d2 / d1);
    return {velocity1, velocity2, -(d2 * acceleration2 + phi1) / d1, acceleration2};
  }

  static QFLINT_HOST_DEVICE State runge_kutta(const State& state, double torque, double seconds) {
    const State k1 = derivative(state, torque);
    const State k2 = derivative(moved(state, seconds / 2, k1), torque);
    const State k3 = derivative(moved(state, seconds / 2, k2), torque);
    const State k4 = derivative(moved(state, seconds, k3), torque);
    return moved(state, seconds / 6, moved(moved(moved(k1, 2, k2), 2, k3), 1, k4));
  }
};

}  // namespace qflint::kernels::tasks
