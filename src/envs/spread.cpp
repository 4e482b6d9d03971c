#include "envs/spread.h"

#include <algorithm>

#include "envs/canvas.h"

namespace qflint::envs {

using kernels::tasks::Vector;

Spread::Pushes Spread::scripted_action() const {
  constexpr int agents = Task::agents;
  std::array<int, agents> order = {0, 1, 2};
  std::array<int, agents> best = order;
  const auto total = [&](const std::array<int, agents>& assigned) {
    double sum = 0;
    for (int i = 0; i < agents; ++i) {
      sum += (state().landmarks[assigned[i]] - state().positions[i]).length();
    }
    return sum;
  };
  while (std::ranges::next_permutation(order).found) {
    if (total(order) < total(best)) best = order;
  }

  Pushes action{};
  const auto share = [](double force) { return static_cast<float>(std::clamp(force, 0.0, 1.0)); };
  for (std::size_t i = 0; i < agents; ++i) {
    const Vector away = state().landmarks[best[i]] - state().positions[i];
    const Vector force = 8.0 * away - 2.0 * state().velocities[i];
    float* push = &action[i * Task::pushes];
    push[Task::left] = share(-force.x);
    push[Task::right] = share(force.x);
    push[Task::down] = share(-force.y);
    push[Task::up] = share(force.y);
  }
  return action;
}

std::optional<Picture> Spread::render() const {
  constexpr double radius = Task::radius;
  constexpr double scale = 130;  // Pixels per unit.
  constexpr std::array colours = {palette::sky, palette::spark, palette::ember};
  Picture picture = backdrop(400, 400);
  Canvas canvas(picture);

  const auto on_field = [](Vector at) { return Point{200 + scale * at.x, 200 - scale * at.y}; };
  canvas.box(on_field({}), {scale * (1 + radius), scale * (1 + radius)}, 20, palette::ground);
  for (int i = 0; i < Task::agents; ++i) {
    const Vector position = state().positions[i];
    canvas.line(on_field(position - 0.12 * state().velocities[i]), on_field(position),
                scale * radius, colours[i].faded(0.2));
    canvas.disc(on_field(position), scale * radius, colours[i].faded(0.85));
  }
  for (const Vector landmark : state().landmarks) {
    const bool covered = Task::to_nearest_agent(state(), landmark) < radius;
    canvas.disc(on_field(landmark), 9, palette::night);
    canvas.disc(on_field(landmark), 6.5, covered ? palette::leaf : palette::chalk);
  }
  return picture;
}

}  // namespace qflint::envs
