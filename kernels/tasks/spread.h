#pragma once

#include <cmath>
#include <vector>

#include "kernels/tasks/task.h"

namespace qflint::kernels::tasks {

/// A point or a velocity in the plane.
struct Vector {
  double x;
  double y;

  [[nodiscard]] QFLINT_HOST_DEVICE double length() const { return sqrt(x * x + y * y); }
};

QFLINT_HOST_DEVICE Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y}; }
QFLINT_HOST_DEVICE Vector operator-(Vector a, Vector b) { return {a.x - b.x, a.y - b.y}; }
QFLINT_HOST_DEVICE Vector operator*(double a, Vector b) { return {a * b.x, a * b.y}; }
QFLINT_HOST_DEVICE Vector operator/(Vector a, double b) { return {a.x / b, a.y / b}; }

/// simple_spread_v4 (Lowe et al., 2017), with continuous actions: three agents must cover three
/// landmarks without colliding.
struct Spread {
  static constexpr int agents = 3;
  static constexpr int seen = 18;                        ///< The observation size per agent.
  enum Push { nothing, left, right, down, up, pushes };  ///< The dimensions of an agent's action.

  struct State {
    Vector positions[agents];
    Vector velocities[agents];
    Vector landmarks[agents];
  };

  static constexpr int time_limit = 25;
  static constexpr int observation_size = agents * seen;
  static constexpr int action_size = agents * pushes;
  static constexpr double radius = 0.15;

  static ObservationSpace observation_space() {
    return {.shape = {observation_size}, .agents = std::vector(agents, seen)};
  }
  static ActionSpace action_space() {
    return {.low = std::vector<float>(action_size, 0),
            .high = std::vector<float>(action_size, 1),
            .agents = std::vector<int>(agents, pushes)};
  }

  static QFLINT_HOST_DEVICE void reset(State& state, Random& random) {
    for (Vector& velocity : state.velocities) velocity = {0, 0};
    for (Vector& place : state.positions) place = anywhere(random);
    for (Vector& place : state.landmarks) place = anywhere(random);
  }

  /// An agent's reward is -(the sum of each landmark's distance to its nearest agent + the agent's
  /// collisions) / 2.
  static QFLINT_HOST_DEVICE dynamics::TeamOutcome<agents> step(State& state, Action action,
                                                               Random& /*random*/) {
    constexpr double strength = 5;
    constexpr double time_step = 0.1;
    constexpr double damping = 0.25;

    Vector forces[agents];
    for (int i = 0; i < agents; ++i) {
      const float* push = action.values + std::ptrdiff_t{i} * pushes;
      forces[i] = strength * Vector{push[right] - push[left], push[up] - push[down]};
      for (const Vector other : state.positions) {
        forces[i] = forces[i] + contact(state.positions[i] - other);
      }
    }
    for (int i = 0; i < agents; ++i) {
      state.positions[i] = state.positions[i] + time_step * state.velocities[i];
      state.velocities[i] = (1 - damping) * state.velocities[i] + time_step * forces[i];
    }

    double distance = 0;
    for (const Vector landmark : state.landmarks) distance += to_nearest_agent(state, landmark);
    dynamics::TeamOutcome<agents> outcome;
    for (int i = 0; i < agents; ++i) {
      int collisions = 0;
      for (int j = 0; j < agents; ++j) {
        const double apart = (state.positions[i] - state.positions[j]).length();
        collisions += j != i && apart < 2 * radius ? 1 : 0;
      }
      outcome.rewards[i] = static_cast<float>(-(distance + collisions) / 2);
    }
    return outcome;
  }

  /// An agent's velocity and position, the landmarks and the others relative to it, and four zeros
  /// where the others' messages would be.
  static QFLINT_HOST_DEVICE void observe(const State& state, float* observation) {
    const auto show = [&](Vector vector) {
      *observation++ = static_cast<float>(vector.x);
      *observation++ = static_cast<float>(vector.y);
    };
    for (int i = 0; i < agents; ++i) {
      const Vector position = state.positions[i];
      show(state.velocities[i]);
      show(position);
      for (const Vector landmark : state.landmarks) show(landmark - position);
      for (int j = 0; j < agents; ++j) {
        if (j != i) show(state.positions[j] - position);
      }
      show({0, 0});
      show({0, 0});
    }
  }

  static QFLINT_HOST_DEVICE Vector anywhere(Random& random) {
    const double x = random.uniform(-1, 1);
    return {x, random.uniform(-1, 1)};
  }

  /// The force on the first of two agents whose centres are `apart`: a softplus of their overlap.
  static QFLINT_HOST_DEVICE Vector contact(Vector apart) {
    constexpr double stiffness = 100;
    constexpr double margin = 1e-3;
    const double distance = apart.length();
    const double overlap = 2 * radius - distance;
    if (distance == 0 || overlap < -100 * margin) return {0, 0};  // That force is below 1e-44.
    const double soft = fmax(overlap, 0.0) + margin * log1p(exp(-fabs(overlap) / margin));
    return soft * (stiffness * apart / distance);
  }

  static QFLINT_HOST_DEVICE double to_nearest_agent(const State& state, Vector landmark) {
    double least = DBL_MAX;
    for (const Vector agent : state.positions) least = fmin(least, (agent - landmark).length());
    return least;
  }
};

}  // namespace qflint::kernels::tasks
