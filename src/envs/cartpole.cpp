#include "envs/cartpole.h"

#include <cmath>
#include <numbers>

#include "envs/canvas.h"

namespace qflint::envs {
namespace {

constexpr double track_half_length = 2.4;

}  // namespace

void CartPole::start(Random& random) {
  const auto draw = [&] { return random.uniform(-0.05, 0.05); };
  state_ = {draw(), draw(), draw(), draw()};
}

CartPole::Outcome CartPole::advance(Action action, Random& /*random*/) {
  constexpr double gravity = 9.8;
  constexpr double pole_mass = 0.1;
  constexpr double total_mass = 1 + pole_mass;
  constexpr double half_length = 0.5;
  constexpr double moment = pole_mass * half_length;
  constexpr double seconds = 0.02;
  constexpr double max_angle = 12 * std::numbers::pi / 180;

  auto& [position, velocity, angle, angular_velocity] = state_;
  const double force = action.index == 1 ? 10 : -10;
  const double sin = std::sin(angle);
  const double cos = std::cos(angle);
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
          .terminated = std::abs(position) > track_half_length || std::abs(angle) > max_angle};
}

Observation CartPole::observe() {
  observation_ = {static_cast<float>(state_.position), static_cast<float>(state_.velocity),
                  static_cast<float>(state_.angle), static_cast<float>(state_.angular_velocity)};
  return observation_;
}

std::optional<Picture> CartPole::render() const {
  constexpr double scale = 84;  // Pixels per metre.
  constexpr double track = 196;
  constexpr double pole_length = 124;
  Picture picture = backdrop(240, 480);
  Canvas canvas(picture);
  const double middle = picture.width / 2.0;

  canvas.below([](double) { return track; }, palette::ground);
  canvas.line({0, track}, {2 * middle, track}, 1, palette::steel);
  for (const double end : {-track_half_length, track_half_length}) {
    canvas.box({middle + scale * end, track + 12}, {2, 6}, 2, palette::ember);
  }
  const Point hinge{middle + scale * state_.position, track - 32};
  const Point tip{hinge.x + pole_length * std::sin(state_.angle),
                  hinge.y - pole_length * std::cos(state_.angle)};
  canvas.box({hinge.x, track - 22}, {32, 13}, 6, palette::sky);
  for (const double side : {-18, 18}) {
    canvas.disc({hinge.x + side, track - 9}, 8, palette::chalk);
    canvas.disc({hinge.x + side, track - 9}, 3, palette::night);
  }
  canvas.line(hinge, tip, 5, palette::spark);
  canvas.disc(hinge, 2.5, palette::night);
  return picture;
}

}  // namespace qflint::envs
