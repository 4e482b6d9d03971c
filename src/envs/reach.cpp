#include "envs/reach.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "envs/canvas.h"

namespace qflint::envs {
namespace {

constexpr float threshold = 0.05F;
constexpr float arrival_reward = 0;
constexpr float waiting_reward = -1;

}  // namespace

ObservationSpace Reach::observation_space() const {
  return {.shape = {6},
          .goal = Goal{.size = 2,
                       .achieved = 0,
                       .desired = 4,
                       .match = Goal::Match::distance,
                       .threshold = threshold,
                       .success_reward = arrival_reward,
                       .failure_reward = waiting_reward}};
}

float Reach::distance() const {
  return std::hypot(state_.position[0] - state_.goal[0], state_.position[1] - state_.goal[1]);
}

void Reach::start(Random& random) {
  const auto coordinate = [&] { return static_cast<float>(random.uniform(-0.8, 0.8)); };
  do {
    state_ = {.position = {coordinate(), coordinate()}, .goal = {coordinate(), coordinate()}};
  } while (distance() < 0.8F);
}

Reach::Outcome Reach::advance(Action action, Random& /*random*/) {
  constexpr float top_speed = 0.1F;
  for (const int axis : {0, 1}) {
    float& position = state_.position[axis];
    float& velocity = state_.velocity[axis];
    velocity = (velocity + action.values[axis]) / 2;
    position = std::clamp(position + top_speed * velocity, -1.0F, 1.0F);
    if (std::abs(position) == 1) velocity = 0;
  }
  const bool success = distance() <= threshold;
  return {.reward = success ? arrival_reward : waiting_reward,
          .terminated = success,
          .success = success};
}

Observation Reach::observe() {
  observation_ = std::bit_cast<decltype(observation_)>(state_);
  return observation_;
}

std::optional<Picture> Reach::render() const {
  constexpr double scale = 140;  // Pixels per unit.
  Picture picture = backdrop(320, 320);
  Canvas canvas(picture);

  const auto on_table = [](Pair at) { return Point{160 + scale * at[0], 160 - scale * at[1]}; };
  canvas.box(on_table({}), {scale + 8, scale + 8}, 10, palette::ground);
  canvas.disc(on_table(state_.goal), 3 * scale * threshold, palette::leaf.faded(0.15));
  canvas.disc(on_table(state_.goal), scale * threshold, palette::leaf);

  const Point puck = on_table(state_.position);
  const Point wake{puck.x - 22 * state_.velocity[0], puck.y + 22 * state_.velocity[1]};
  canvas.line(wake, puck, 4, palette::spark.faded(0.3));
  canvas.disc(puck, 6, palette::spark);
  return picture;
}

}  // namespace qflint::envs
