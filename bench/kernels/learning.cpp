#include <cmath>

#include "bench.h"

namespace qflint::kernels::bench {
namespace {

struct Network {
  std::string name;
  std::size_t parameters;
  int rows;
  int actions;

  [[nodiscard]] double bytes(int passes) const {
    return 4.0 * passes * static_cast<double>(parameters);
  }
};

Work adam(Arena& arena, const Network& network, bool soft_update) {
  const std::size_t size = network.parameters;
  const Adam op = {.parameters = arena.uniform(size),
                   .gradients = arena.uniform(size),
                   .first_moments = arena.zeros(size),
                   .second_moments = arena.zeros(size),
                   .target = arena.uniform(size),
                   .size = size,
                   .beta1 = 0.9,
                   .beta2 = 0.999,
                   .epsilon = 1e-8F,
                   .step = arena.put<std::uint64_t>({1001}),
                   .controls = arena.put<AdamControls>({{1e-4F, 0.005F, soft_update ? 1U : 0U}})};
  return {.operations = {op}, .bytes = network.bytes(soft_update ? 9 : 7)};
}

Work td_loss(Arena& arena, const Network& network) {
  const int rows = network.rows;
  const std::size_t size = static_cast<std::size_t>(rows) * network.actions;
  const TdLoss op = {.rows = rows,
                     .action_count = network.actions,
                     .q = arena.uniform(size),
                     .next_q = arena.uniform(size),
                     .next_q_chooser = arena.uniform(size),
                     .next_masks = nullptr,
                     .actions = arena.uniform<std::int32_t>(rows, 0, network.actions),
                     .returns = arena.uniform(rows),
                     .discounts = arena.uniform(rows, 0.9, 1),
                     .weights = nullptr,
                     .loss = Loss::huber,
                     .target_min = -INFINITY,
                     .target_max = INFINITY,
                     .td_errors = arena.zeros(rows),
                     .grad = arena.zeros(size),
                     .statistics = arena.zeros<LossStatistics>(1)};
  return {.operations = {op}, .items = static_cast<double>(rows)};
}

}  // namespace

void add_learning() {
  for (const Network& network : {Network{"mlp", 4'996, 64, 4},
                                 {"her", 38'706, 64, 50},
                                 {"dueling", 142'250, 32, 9},
                                 {"nature", 1'687'206, 32, 6}}) {
    const std::size_t size = network.parameters;
    add("td_loss/" + network.name, [=](Arena& arena) { return td_loss(arena, network); });
    add("adam/" + network.name, [=](Arena& arena) { return adam(arena, network, false); });
    add("adam_with_soft_update/" + network.name,
        [=](Arena& arena) { return adam(arena, network, true); });
    add("clip_gradient/" + network.name, [=](Arena& arena) -> Work {
      return {.operations = {ClipGradient{arena.uniform(size), size, 1, arena.zeros(1)}},
              .bytes = network.bytes(1)};
    });
    add("update_target/" + network.name, [=](Arena& arena) -> Work {
      return {.operations = {UpdateTarget{arena.uniform(size), arena.uniform(size), size, 0.005F}},
              .bytes = network.bytes(3)};
    });
  }
  add("tick", [](Arena& arena) -> Work {
    return {.operations = {Tick{arena.zeros<std::uint64_t>(1)}}, .items = 1};
  });
}

}  // namespace qflint::kernels::bench
