#include "envs/pendulum.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "envs/canvas.h"

namespace qflint::envs {

using std::numbers::pi;

constexpr int pendulum_frame_side = 64;

Pendulum::Pendulum(bool pixels) : BuiltinEnv({.low = {-2}, .high = {2}}, /*time_limit=*/200) {
  if (pixels) frame_ = backdrop_ = backdrop(pendulum_frame_side, pendulum_frame_side);
}

ObservationSpace Pendulum::observation_space() const {
  if (frame_.pixels.empty()) return {.shape = {3}};
  return {{frame_.height, frame_.width, 3}, ElementType::uint8};
}

void Pendulum::start(Random& random) {
  state_ = {.angle = random.uniform(-pi, pi), .velocity = random.uniform(-1, 1)};
}

/// A uniform rod of unit mass and length, whose moment of inertia is 1/3.
Pendulum::Outcome Pendulum::advance(Action action, Random& /*random*/) {
  constexpr double gravity = 10;
  constexpr double time_step = 0.05;
  constexpr double max_speed = 8;

  auto& [angle, velocity] = state_;
  const float torque = action.values[0];
  const double lean = std::remainder(angle, 2 * pi);
  const double cost = lean * lean + 0.1 * velocity * velocity + 0.001 * torque * torque;

  const float push = 3 * torque;  // Gymnasium rounds this to single precision.
  velocity += (1.5 * gravity * std::sin(angle) + push) * time_step;
  velocity = std::clamp(velocity, -max_speed, max_speed);
  angle += velocity * time_step;
  return {.reward = static_cast<float>(-cost)};
}

Observation Pendulum::observe() {
  if (!frame_.pixels.empty()) {
    std::ranges::copy(backdrop_.pixels, frame_.pixels.begin());
    draw(frame_);
    return frame_.pixels;
  }
  observation_ = {static_cast<float>(std::cos(state_.angle)),
                  static_cast<float>(std::sin(state_.angle)), static_cast<float>(state_.velocity)};
  return observation_;
}

std::optional<Picture> Pendulum::render() const {
  Picture picture = backdrop(320, 320);
  draw(picture);
  return picture;
}

void Pendulum::draw(Picture& picture) const {
  const double unit = picture.width / 320.0;
  const Point pivot{160 * unit, 160 * unit};
  const double length = 118 * unit;
  Canvas canvas(picture);

  const auto tip = [&](double angle) {
    return Point{pivot.x - length * std::sin(angle), pivot.y - length * std::cos(angle)};
  };
  canvas.disc(pivot, length + 1.5 * unit, palette::ground);
  canvas.disc(pivot, length - 1.5 * unit, palette::night);
  canvas.disc(tip(0), 21 * unit, palette::leaf.faded(0.35));
  for (int i = 3; i > 0; --i) {
    canvas.disc(tip(state_.angle - 0.02 * i * state_.velocity), 14 * unit,
                palette::spark.faded(0.3 / i));
  }
  canvas.line(pivot, tip(state_.angle), 6 * unit, palette::sky);
  canvas.disc(tip(state_.angle), 14 * unit, palette::spark);
  canvas.disc(pivot, 9 * unit, palette::chalk);
  canvas.disc(pivot, 3 * unit, palette::night);
}

}  // namespace qflint::envs
