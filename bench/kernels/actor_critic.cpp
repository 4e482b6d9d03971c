#include <cmath>

#include "bench.h"

namespace qflint::kernels::bench {
namespace {

struct Shapes {
  std::string name;
  int rows;
  int agents;
  int twins;
  int observation_size;
  int action_size;

  [[nodiscard]] std::size_t values(int columns) const {
    return static_cast<std::size_t>(rows) * columns;
  }
  [[nodiscard]] Work work(const Operation& op) const {
    return {.operations = {op}, .items = static_cast<double>(rows)};
  }
};

CriticInputs critic_inputs(Arena& arena, const Shapes& shapes) {
  const std::size_t size = shapes.values(shapes.observation_size + shapes.action_size);
  return {.rows = shapes.rows,
          .observation_size = shapes.observation_size,
          .action_size = shapes.action_size,
          .copies = 2,
          .observations = arena.uniform(shapes.values(shapes.observation_size)),
          .next_observations = arena.uniform(shapes.values(shapes.observation_size)),
          .actions = arena.uniform(shapes.values(shapes.action_size)),
          .normalisation = {},
          .inputs = arena.zeros(2 * size),
          .next_inputs = arena.zeros(size)};
}

CriticLoss critic_loss(Arena& arena, const Shapes& shapes) {
  return {.rows = shapes.rows,
          .agents = shapes.agents,
          .teams = 1,
          .twins = shapes.twins,
          .stride = shapes.rows,
          .q = arena.uniform(shapes.values(shapes.twins)),
          .next_q = arena.uniform(shapes.values(shapes.twins)),
          .returns = arena.uniform(shapes.values(shapes.agents)),
          .discounts = arena.uniform(shapes.values(shapes.agents), 0.9, 1),
          .weights = nullptr,
          .next_log_probabilities = nullptr,
          .log_temperature = nullptr,
          .target_min = -INFINITY,
          .target_max = INFINITY,
          .td_errors = arena.zeros(shapes.rows),
          .grad = arena.zeros(shapes.values(shapes.twins)),
          .statistics = arena.zeros<LossStatistics>(1)};
}

SquashedSample squashed_sample(Arena& arena, const Shapes& shapes) {
  const std::size_t size = shapes.values(shapes.action_size);
  return {.head = arena.uniform(2 * size),
          .rows = shapes.rows,
          .size = shapes.action_size,
          .draw = {.counter = arena.zeros<std::uint64_t>(1)},
          .stream = Stream::actions,
          .actions = {arena.zeros(size), shapes.action_size},
          .spreads = arena.zeros(size),
          .log_probabilities = arena.zeros(shapes.rows)};
}

SquashedBackward squashed_backward(Arena& arena, const Shapes& shapes) {
  const SquashedSample sample = squashed_sample(arena, shapes);
  arena.prepare(sample);
  return {.sample = sample,
          .q = arena.uniform(shapes.values(2)),
          .action_gradients = arena.uniform(shapes.values(2 * shapes.action_size)),
          .log_temperature = arena.zeros(1),
          .target_entropy = -1,
          .head_grad = arena.zeros(shapes.values(2 * shapes.action_size)),
          .temperature_gradient = arena.zeros(1)};
}

SmoothActions smooth_actions(Arena& arena, const Shapes& shapes) {
  return {.actions = {arena.uniform(shapes.values(shapes.action_size)), shapes.action_size},
          .rows = shapes.rows,
          .size = shapes.action_size,
          .sigma = 0.2F,
          .limit = 0.5F,
          .draw = {.counter = arena.zeros<std::uint64_t>(1)}};
}

SaturationPenalty saturation_penalty(Arena& arena, const Shapes& shapes) {
  return {.actions = {arena.uniform(shapes.values(shapes.action_size)), shapes.action_size},
          .grad = {arena.zeros(shapes.values(shapes.action_size)), shapes.action_size},
          .rows = shapes.rows,
          .size = shapes.action_size,
          .weight = 1e-3F};
}

}  // namespace

void add_actor_critic() {
  const Shapes maddpg = {"maddpg", 128, 2, 1, 48, 4};
  const Shapes sac = {"sac", 100, 1, 2, 3, 1};
  const auto add_one = []<class Op>(Op (*make)(Arena&, const Shapes&), const Shapes& shapes) {
    add(Op::name + ("/" + shapes.name),
        [=](Arena& arena) { return shapes.work(make(arena, shapes)); });
  };
  for (const Shapes& shapes : {maddpg, sac}) {
    add_one(critic_inputs, shapes);
    add_one(critic_loss, shapes);
  }
  add_one(saturation_penalty, maddpg);
  add_one(smooth_actions, sac);
  add_one(squashed_sample, sac);
  add_one(squashed_backward, sac);
}

}  // namespace qflint::kernels::bench
