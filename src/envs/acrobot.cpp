#include "envs/acrobot.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "envs/canvas.h"

namespace qflint::envs {
namespace {

using State = Acrobot::State;
using std::numbers::pi;

/// state + scale * rate.
State moved(const State& state, double scale, const State& rate) {
  return {state.angle1 + scale * rate.angle1, state.angle2 + scale * rate.angle2,
          state.velocity1 + scale * rate.velocity1, state.velocity2 + scale * rate.velocity2};
}

/// The equations of motion in Sutton and Barto's notation. Each link has mass, length and moment of
/// inertia 1, and its centre of mass halfway along.
State derivative(const State& state, double torque) {
  constexpr double gravity = 9.8;
  const auto [angle1, angle2, velocity1, velocity2] = state;
  const double d1 = 3.5 + std::cos(angle2);
  const double d2 = 1.25 + 0.5 * std::cos(angle2);
  const double coupling = 0.5 * std::sin(angle2);
  const double phi2 = 0.5 * gravity * std::sin(angle1 + angle2);
  const double phi1 =
      1.5 * gravity * std::sin(angle1) + phi2 - coupling * velocity2 * (velocity2 + 2 * velocity1);
  const double acceleration2 =
      (torque + d2 / d1 * phi1 - coupling * velocity1 * velocity1 - phi2) / (1.25 - d2 * d2 / d1);
  return {velocity1, velocity2, -(d2 * acceleration2 + phi1) / d1, acceleration2};
}

State runge_kutta(const State& state, double torque, double seconds) {
  const State k1 = derivative(state, torque);
  const State k2 = derivative(moved(state, seconds / 2, k1), torque);
  const State k3 = derivative(moved(state, seconds / 2, k2), torque);
  const State k4 = derivative(moved(state, seconds, k3), torque);
  return moved(state, seconds / 6, moved(moved(moved(k1, 2, k2), 2, k3), 1, k4));
}

}  // namespace

void Acrobot::start(Random& random) {
  const auto draw = [&] { return random.uniform(-0.1, 0.1); };
  state_ = {draw(), draw(), draw(), draw()};
}

Acrobot::Outcome Acrobot::advance(Action action, Random& /*random*/) {
  const State next = runge_kutta(state_, action.index - 1, 0.2);
  state_ = {.angle1 = std::remainder(next.angle1, 2 * pi),
            .angle2 = std::remainder(next.angle2, 2 * pi),
            .velocity1 = std::clamp(next.velocity1, -4 * pi, 4 * pi),
            .velocity2 = std::clamp(next.velocity2, -9 * pi, 9 * pi)};
  const double tip_height = -std::cos(state_.angle1) - std::cos(state_.angle1 + state_.angle2);
  const bool reached = tip_height > 1;
  return {.reward = reached ? 0.0F : -1.0F, .terminated = reached};
}

Observation Acrobot::observe() {
  observation_ = {
      static_cast<float>(std::cos(state_.angle1)), static_cast<float>(std::sin(state_.angle1)),
      static_cast<float>(std::cos(state_.angle2)), static_cast<float>(std::sin(state_.angle2)),
      static_cast<float>(state_.velocity1),        static_cast<float>(state_.velocity2)};
  return observation_;
}

std::optional<Picture> Acrobot::render() const {
  constexpr int size = 320;
  constexpr double link = 70;  // In pixels.
  Picture picture = backdrop(size, size);
  Canvas canvas(picture);

  const auto end_of_link = [](Point from, double angle) {
    return Point{from.x + link * std::sin(angle), from.y + link * std::cos(angle)};
  };
  const Point shoulder{size / 2.0, size / 2.0};
  const Point elbow = end_of_link(shoulder, state_.angle1);
  const Point tip = end_of_link(elbow, state_.angle1 + state_.angle2);

  for (int dash = 8; dash < size; dash += 16) {
    canvas.box({1.0 * dash, shoulder.y - link}, {5, 1}, 1, palette::leaf);
  }
  canvas.disc(shoulder, 15, palette::ground);
  canvas.line(shoulder, elbow, 7, palette::sky);
  canvas.line(elbow, tip, 7, palette::spark);
  canvas.disc(shoulder, 3, palette::night);
  canvas.disc(elbow, 3, palette::night);
  return picture;
}

}  // namespace qflint::envs
