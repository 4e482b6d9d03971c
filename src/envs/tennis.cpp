#include "envs/tennis.h"

#include <algorithm>
#include <cmath>

namespace qflint::envs {
namespace {

using Body = Tennis::Body;

constexpr float over_reward = 0.1F;
constexpr float fault_reward = -0.01F;

constexpr double gravity = 0.052;
constexpr double flight = 9.5;  // Steps for a clean shot to come down to the height that it left.
constexpr double net_height = 0.25;
constexpr double baseline = 1.05;

// `nearest` and `farthest` bound a racket's distance from the net.
constexpr double nearest = 0.15;
constexpr double middle = 0.55;
constexpr double farthest = 0.95;
constexpr double rest_height = 0.1;
constexpr double racket_reach = 0.125;  // Half a racket's width.
constexpr double run_speed = 0.12;
constexpr double jump_speed = 0.14;

/// The second player sees the court in a mirror. This maps to a player's view, and back.
Body mirrored(Body body, int player) {
  if (player == 0) return body;
  return {{-body.at.x, body.at.y}, {-body.velocity.x, body.velocity.y}};
}

Body flown(Body body, double time) {
  const auto [at, velocity] = body;
  return {{at.x + velocity.x * time, at.y + (velocity.y - gravity * time / 2) * time},
          {velocity.x, velocity.y - gravity * time}};
}

Body moved(Body racket, double run, double jump) {
  racket.velocity.x = std::lerp(racket.velocity.x, run_speed * run, 0.7);
  if (racket.at.y == rest_height) racket.velocity.y = jump_speed * std::max(jump, 0.0);
  racket = flown(racket, 1);
  if (racket.at.y <= rest_height) racket = {{racket.at.x, rest_height}, {racket.velocity.x, 0}};
  if (racket.at.x < nearest || racket.at.x > farthest) racket.velocity.x = 0;
  racket.at.x = std::clamp(racket.at.x, nearest, farthest);
  return racket;
}

/// The ball as it leaves a racket that moved from `before` to `after`, if they met in this step.
/// The face is angled to lob a ball into the middle of the far half. The strings scatter the shot,
/// the face's curve and the racket's run change its length, and a rising racket lifts it.
std::optional<Body> shot(Body ball, Body before, Body after, Random& random) {
  const double above = ball.at.y - before.at.y;
  const double below = after.at.y - flown(ball, 1).at.y;
  if (above < 0 || below <= 0) return {};

  const double time = above / (above + below);
  const Point contact{flown(ball, time).at.x, std::lerp(before.at.y, after.at.y, time)};
  const double offset = (contact.x - std::lerp(before.at.x, after.at.x, time)) / racket_reach;
  if (std::abs(offset) > 1) return {};

  const double aim = middle + random.uniform(-0.3, 0.3) - 0.1 * offset - 0.4 * after.velocity.x;
  return Body{contact,
              {-(contact.x + aim) / flight, gravity * flight / 2 + 0.2 * after.velocity.y}};
}

}  // namespace

Tennis::Tennis()
    : BuiltinEnv({.low = {-1, -1, -1, -1}, .high = {1, 1, 1, 1}, .agents = {2, 2}},
                 /*time_limit=*/500) {}

ObservationSpace Tennis::observation_space() const {
  return {.shape = {players * seen}, .agents = {seen, seen}};
}

double Tennis::score(std::span<const double> returns) const { return std::ranges::max(returns); }

/// The serve is a toss, anywhere in the half of either player.
void Tennis::start(Random& random) {
  state_.turn = random.index(players);
  const Body toss{{random.uniform(nearest, farthest), 0.5}, {0, random.uniform(0.14, 0.18)}};
  state_.ball = mirrored(toss, state_.turn);
  state_.rackets.fill({{middle, rest_height}, {}});
  for (int i = 0; i < seen / frame; ++i) push_frames();
}

Tennis::Outcome Tennis::advance(Action action, Random& random) {
  const Body racket_before = state_.rackets[state_.turn];
  for (std::size_t i = 0; i < players; ++i) {
    state_.rackets[i] = moved(state_.rackets[i], action.values[2 * i], action.values[2 * i + 1]);
  }
  rewards_ = {};
  const std::optional<int> at_fault = move_ball(racket_before, random);
  if (at_fault) rewards_[*at_fault] += fault_reward;
  push_frames();
  return {.terminated = at_fault.has_value(), .rewards = rewards_};
}

std::optional<int> Tennis::move_ball(const Body& racket_before, Random& random) {
  const int receiver = state_.turn;
  const int sender = 1 - receiver;
  const Body ball = mirrored(state_.ball, receiver);
  const Body next = flown(ball, 1);

  if (ball.at.x < 0 && next.at.x >= 0) {
    const Body at_net = flown(ball, -ball.at.x / ball.velocity.x);
    if (at_net.at.y < net_height) {
      state_.ball = mirrored(at_net, receiver);
      return sender;
    }
    rewards_[sender] += over_reward;
  }
  if (const auto returned = shot(ball, racket_before, state_.rackets[receiver], random)) {
    state_.ball = mirrored(*returned, receiver);
    state_.turn = sender;
    return {};
  }
  if (next.at.y > 0) {
    state_.ball = mirrored(next, receiver);
    return {};
  }
  const Body landed = flown(ball, ball.at.y / (ball.at.y - next.at.y));
  state_.ball = mirrored(landed, receiver);
  return landed.at.x > 0 && landed.at.x <= baseline ? receiver : sender;
}

/// A frame is the racket's position and velocity, then the ball's, each scaled to about [-1, 1].
void Tennis::push_frames() {
  for (int player = 0; player < players; ++player) {
    const Body racket = state_.rackets[player];
    const Body ball = mirrored(state_.ball, player);
    const std::array<double, frame> values = {(racket.at.x - middle) / (farthest - middle),
                                              (racket.at.y - rest_height) / 0.2,
                                              racket.velocity.x / run_speed,
                                              racket.velocity.y / jump_speed,
                                              ball.at.x,
                                              2 * ball.at.y - 1,
                                              ball.velocity.x / 0.18,
                                              ball.velocity.y / 0.28};
    const auto frames = std::span(state_.frames).subspan(std::size_t{seen} * player, seen);
    std::ranges::transform(values, std::shift_left(frames.begin(), frames.end(), frame),
                           [](double value) { return static_cast<float>(value); });
  }
}

Tennis::Moves Tennis::scripted_action() const {
  Moves moves{};
  for (int player = 0; player < players; ++player) {
    const Body ball = mirrored(state_.ball, player);
    const double rise = ball.velocity.y;
    const double drop = std::max(ball.at.y - rest_height, 0.0);
    const double time = (rise + std::sqrt(rise * rise + 2 * gravity * drop)) / gravity;
    const double target = player == state_.turn ? flown(ball, time).at.x : middle;
    const double run = (target - state_.rackets[player].at.x) / (2 * run_speed);
    moves[std::size_t{2} * player] = static_cast<float>(std::clamp(run, -1.0, 1.0));
  }
  return moves;
}

std::optional<Picture> Tennis::render() const {
  constexpr double scale = 205;  // Pixels per half court.
  constexpr double floor = 235;
  constexpr double ball_pixels = 7;
  Picture picture = backdrop(270, 480);
  Canvas canvas(picture);

  const auto on_court = [](Point at) { return Point{240 + scale * at.x, floor - scale * at.y}; };
  canvas.below([](double) { return floor; }, palette::ground);
  canvas.line(on_court({-baseline, 0}), on_court({baseline, 0}), 2, palette::steel);
  canvas.line(on_court({}), on_court({0, net_height}), 2.5, palette::steel);
  canvas.disc(on_court({0, net_height}), 4, palette::chalk);

  for (int player = 0; player < players; ++player) {
    const Colour colour = player == 0 ? palette::sky : palette::ember;
    const Point face = on_court(mirrored(state_.rackets[player], player).at);
    canvas.line(face, {face.x, face.y + 15}, 3, colour.faded(0.5));
    canvas.box(face, {scale * racket_reach, 4}, 4, colour);
  }
  for (int i = 3; i >= 0; --i) {
    const Point ball = on_court(flown(state_.ball, -0.2 * i).at);
    const Colour colour = palette::spark.faded(i == 0 ? 1 : 0.3 / i);
    canvas.disc({ball.x, ball.y - ball_pixels}, ball_pixels, colour);
  }
  return picture;
}

}  // namespace qflint::envs
