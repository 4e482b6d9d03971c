#include "envs/paddle.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace qflint::envs {
namespace {

constexpr double ball_radius = 0.035;
constexpr double bat_half_width = 0.065;
constexpr double bat_half_height = 0.03;
constexpr double bat_speed = 0.08;

/// The width of the range that the ball's centre can cover.
constexpr double span = 1 - 2 * ball_radius;

/// The ball drifts up to one span each way in a round trip. After reflection by the walls, every
/// landing place is equally likely, so a policy that ignores the ball returns at most 2 * reach /
/// span = 21.5% of balls.
constexpr double max_drift = span / (2 * Paddle::flight);
constexpr double reach = bat_half_width + ball_radius;

/// Where the ball is, if it would be at `x` without the side walls.
double reflected(double x) {
  return ball_radius + std::abs(std::remainder(x - ball_radius, 2 * span));
}

}  // namespace

Paddle::Paddle(int height, int width, bool colour)
    : BuiltinEnv({.count = 3}, /*time_limit=*/(2 * balls - 1) * flight),
      height_(height),
      width_(width),
      channels_(colour ? 3 : 1),
      frame_(static_cast<std::size_t>(height) * width * channels_) {}

ObservationSpace Paddle::observation_space() const {
  return {.shape = {height_, width_, channels_}, .type = ElementType::uint8};
}

/// The first ball is at the far wall, and has flown just long enough to have a trail.
void Paddle::start(Random& random) {
  state_ = {.drift = random.uniform(-max_drift, max_drift)};
  state_.trail[0].x = random.uniform(ball_radius, 1 - ball_radius);
  state_.steps_to_bat = flight + static_cast<int>(state_.trail.size());
  while (state_.steps_to_bat > flight) move_ball();
}

void Paddle::move_ball() {
  constexpr double fall = (span - 2 * bat_half_height) / flight;
  const double x = state_.trail[0].x + state_.drift;
  if (x < ball_radius || x > 1 - ball_radius) state_.drift *= -1;
  --state_.steps_to_bat;
  std::shift_right(state_.trail.begin(), state_.trail.end(), 1);
  state_.trail[0] = {reflected(x), ball_radius + fall * std::abs(flight - state_.steps_to_bat)};
}

Paddle::Outcome Paddle::advance(Action action, Random& random) {
  state_.bat = std::clamp(state_.bat + (action.index - stay) * bat_speed, bat_half_width,
                          1 - bat_half_width);
  move_ball();
  if (state_.steps_to_bat > 0) return {};
  const bool returned = std::abs(state_.trail[0].x - state_.bat) <= reach;
  state_.drift = random.uniform(-max_drift, max_drift);
  state_.steps_to_bat = 2 * flight;
  return {.reward = returned ? 1.0F : -1.0F};
}

Action Paddle::scripted_action() const {
  const double gap = reflected(state_.trail[0].x + state_.steps_to_bat * state_.drift) - state_.bat;
  if (std::abs(gap) <= bat_speed / 2) return stay;
  return gap < 0 ? left : right;
}

void Paddle::draw(Canvas canvas) const {
  // Nothing is thinner than two pixels, so that it shows at full brightness in a small image.
  const auto shape = [&](Point centre, Point half, Colour colour) {
    const Point pixels{std::max(half.x * canvas.width(), 1.0),
                       std::max(half.y * canvas.height(), 1.0)};
    canvas.box({centre.x * canvas.width(), centre.y * canvas.height()}, pixels,
               std::min(pixels.x, pixels.y), colour);
  };
  constexpr std::array opacities = {1.0, 0.5, 0.3, 0.15};
  for (std::size_t age = state_.trail.size(); age-- > 0;) {
    shape(state_.trail[age], {ball_radius, ball_radius}, palette::spark.faded(opacities[age]));
  }
  shape({state_.bat, 1 - bat_half_height}, {bat_half_width, bat_half_height}, palette::sky);
}

Observation Paddle::observe() {
  std::fill(frame_.begin(), frame_.end(), std::uint8_t{0});
  draw(Canvas(frame_, height_, width_, channels_));
  return Observation(frame_).with_shape({height_, width_, channels_});
}

std::optional<Picture> Paddle::render() const {
  Picture picture = backdrop(320, 320);
  draw(Canvas(picture));
  return picture;
}

}  // namespace qflint::envs
