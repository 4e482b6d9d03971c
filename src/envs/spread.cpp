#include "envs/spread.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "envs/canvas.h"

namespace qflint::envs {
namespace {

enum Push { nothing, left, right, down, up };

constexpr double radius = 0.15;

double length(Spread::Vector vector) { return std::sqrt(std::norm(vector)); }

/// The force on the first of two agents whose centres are `apart`: a softplus of their overlap.
Spread::Vector contact(Spread::Vector apart) {
  constexpr double stiffness = 100;
  constexpr double margin = 1e-3;
  const double distance = length(apart);
  if (distance == 0) return {};
  const double overlap = 2 * radius - distance;
  const double soft =
      std::max(overlap, 0.0) + margin * std::log1p(std::exp(-std::abs(overlap) / margin));
  return stiffness * apart / distance * soft;
}

}  // namespace

Spread::Spread()
    : BuiltinEnv({.low = std::vector<float>(Pushes().size(), 0),
                  .high = std::vector<float>(Pushes().size(), 1),
                  .agents = std::vector(agents, pushes)},
                 /*time_limit=*/25) {}

ObservationSpace Spread::observation_space() const {
  return {.shape = {agents * seen}, .agents = std::vector(agents, seen)};
}

void Spread::start(Random& random) {
  state_ = {};
  for (Vectors* places : {&state_.positions, &state_.landmarks}) {
    for (Vector& place : *places) place = {random.uniform(-1, 1), random.uniform(-1, 1)};
  }
}

Spread::Vectors Spread::forces(Action action) const {
  constexpr double strength = 5;
  Vectors forces;
  for (std::size_t i = 0; i < agents; ++i) {
    const auto push = action.values.subspan(i * pushes, pushes);
    forces[i] = strength * Vector(push[right] - push[left], push[up] - push[down]);
    for (const Vector other : state_.positions) forces[i] += contact(state_.positions[i] - other);
  }
  return forces;
}

double Spread::distance_to_nearest_agent(Vector landmark) const {
  double nearest = std::numeric_limits<double>::infinity();
  for (const Vector agent : state_.positions) nearest = std::min(nearest, length(agent - landmark));
  return nearest;
}

/// Half of a reward is the team's distance from the landmarks, and half the agent's own collisions.
Spread::Outcome Spread::advance(Action action, Random& /*random*/) {
  constexpr double time_step = 0.1;
  constexpr double damping = 0.25;

  auto& [positions, velocities, landmarks] = state_;
  const Vectors force = forces(action);
  for (int i = 0; i < agents; ++i) {
    positions[i] += velocities[i] * time_step;
    velocities[i] = velocities[i] * (1 - damping) + force[i] * time_step;
  }

  double distance = 0;
  for (const Vector landmark : landmarks) distance += distance_to_nearest_agent(landmark);
  for (int i = 0; i < agents; ++i) {
    int collisions = 0;
    for (int j = 0; j < agents; ++j) {
      if (j != i && length(positions[i] - positions[j]) < 2 * radius) ++collisions;
    }
    rewards_[i] = static_cast<float>(-(distance + collisions) / 2);
  }
  return {.rewards = rewards_};
}

/// An agent's velocity and position, the landmarks and the others relative to it, and four zeros
/// where the others' messages would be.
Observation Spread::observe() {
  for (std::size_t i = 0; i < agents; ++i) {
    float* value = &observation_[i * seen];
    const auto show = [&](Vector vector) {
      *value++ = static_cast<float>(vector.real());
      *value++ = static_cast<float>(vector.imag());
    };
    const Vector position = state_.positions[i];
    show(state_.velocities[i]);
    show(position);
    for (const Vector landmark : state_.landmarks) show(landmark - position);
    for (std::size_t j = 0; j < agents; ++j) {
      if (j != i) show(state_.positions[j] - position);
    }
  }
  return observation_;
}

Spread::Pushes Spread::scripted_action() const {
  std::array<int, agents> order = {0, 1, 2};
  std::array<int, agents> best = order;
  const auto total = [&](const std::array<int, agents>& assigned) {
    double sum = 0;
    for (int i = 0; i < agents; ++i) {
      sum += length(state_.landmarks[assigned[i]] - state_.positions[i]);
    }
    return sum;
  };
  while (std::ranges::next_permutation(order).found) {
    if (total(order) < total(best)) best = order;
  }

  Pushes action{};
  const auto share = [](double force) { return static_cast<float>(std::clamp(force, 0.0, 1.0)); };
  for (std::size_t i = 0; i < agents; ++i) {
    const Vector away = state_.landmarks[best[i]] - state_.positions[i];
    const Vector force = 8.0 * away - 2.0 * state_.velocities[i];
    float* push = &action[i * pushes];
    push[left] = share(-force.real());
    push[right] = share(force.real());
    push[down] = share(-force.imag());
    push[up] = share(force.imag());
  }
  return action;
}

std::optional<Picture> Spread::render() const {
  constexpr double scale = 130;  // Pixels per unit.
  constexpr std::array colours = {palette::sky, palette::spark, palette::ember};
  Picture picture = backdrop(400, 400);
  Canvas canvas(picture);

  const auto on_field = [](Vector at) {
    return Point{200 + scale * at.real(), 200 - scale * at.imag()};
  };
  canvas.box(on_field({}), {scale * (1 + radius), scale * (1 + radius)}, 20, palette::ground);
  for (int i = 0; i < agents; ++i) {
    const Vector position = state_.positions[i];
    canvas.line(on_field(position - 0.12 * state_.velocities[i]), on_field(position),
                scale * radius, colours[i].faded(0.2));
    canvas.disc(on_field(position), scale * radius, colours[i].faded(0.85));
  }
  for (const Vector landmark : state_.landmarks) {
    const bool covered = distance_to_nearest_agent(landmark) < radius;
    canvas.disc(on_field(landmark), 9, palette::night);
    canvas.disc(on_field(landmark), 6.5, covered ? palette::leaf : palette::chalk);
  }
  return picture;
}

}  // namespace qflint::envs
