// A kernel that reads the replay is timed with the sampling that comes before it. With the same
// slots every time, it would find them all in the cache.
#include <fmt/core.h>

#include <numeric>

#include "bench.h"
#include "kernels/math/sum_tree.h"

namespace qflint::kernels::bench {
namespace {

constexpr int episode_steps = 50;

/// A replay's slots, in whole episodes, and fresh draws of a batch from them.
struct Slots {
  Slots(Arena& arena, int size, int batch_size, int n_step = 1)
      : counter(arena.zeros<std::uint64_t>(1)),
        rows(batch_size),
        drawn(arena.zeros<std::int32_t>(rows)) {
    std::vector<SlotInfo> slots(size, {0, 0, 1});
    std::vector<std::int32_t> usable;
    for (int slot = 0; slot < size - size % (episode_steps + 1); ++slot) {
      const int age = slot % (episode_steps + 1);
      if (age == episode_steps) continue;
      slots[slot] = {1, age, std::min(n_step, episode_steps - age)};
      usable.push_back(slot);
    }
    info = arena.put(slots);
    uniform = {{1, counter},
               arena.put(usable),
               arena.put<SlotList>({{static_cast<int>(usable.size()), 0, 0, 0}}),
               drawn,
               rows};
  }

  /// Draws uniformly, and then runs `operations`.
  [[nodiscard]] Work then(std::vector<Operation> operations) const {
    operations.insert(operations.begin(), {Tick{counter}, uniform});
    return {.operations = std::move(operations), .items = static_cast<double>(rows)};
  }

  std::uint64_t* counter;
  int rows;
  std::int32_t* drawn;
  const SlotInfo* info = nullptr;
  SampleUniform uniform = {};
};

/// Fills a tree with random priorities, and gives the update of a batch's.
UpdatePriorities plant(Arena& arena, const Slots& slots, int size, PriorityTree::Parent parent) {
  PriorityTree tree = lay_out_tree(parent, size);
  tree.nodes = arena.zeros(tree.starts[tree.levels]);
  tree.state = arena.put<TreeState>({{1, 0}});
  std::vector<std::int32_t> all(size);
  std::iota(all.begin(), all.end(), 0);
  UpdatePriorities update = {
      tree, slots.info, arena.put(all), arena.put(std::vector(size, 1U)), arena.uniform(size),
      size, 0.6F};
  arena.prepare(update);
  update.slots = slots.drawn;
  update.count = slots.rows;
  return update;
}

void add_priorities(int size) {
  constexpr int rows = 64;
  const auto add_tree = [&](const char* name, PriorityTree::Parent parent, auto make) {
    add(fmt::format("{}/{}", name, size), [=](Arena& arena) -> Work {
      const Slots slots(arena, size, rows);
      return make(arena, slots, plant(arena, slots, size, parent));
    });
  };
  using Parent = PriorityTree::Parent;
  add(fmt::format("sample_uniform/{}", size),
      [=](Arena& arena) { return Slots(arena, size, rows).then({}); });
  add_tree("sample_proportional", Parent::sum,
           [](Arena& arena, const Slots& slots, const UpdatePriorities& update) {
             const SampleProportional op = {
                 update.tree, slots.uniform.draw, arena.put<float>({0.4F}),
                 slots.drawn, arena.zeros(rows),  rows};
             return Work{.operations = {Tick{slots.counter}, op}, .items = rows};
           });
  add_tree("sample_top", Parent::max,
           [](Arena& /*arena*/, const Slots& slots, const UpdatePriorities& update) {
             return Work{.operations = {SampleTop{update.tree, slots.drawn, rows}}, .items = rows};
           });
  add_tree("update_priorities", Parent::sum,
           [](Arena& /*arena*/, const Slots& slots, const UpdatePriorities& update) {
             return slots.then({update});
           });
  add_tree("reset_priorities", Parent::sum,
           [](Arena& arena, const Slots& slots, const UpdatePriorities& update) {
             return slots.then({ResetPriorities{update.tree, slots.info, slots.drawn,
                                                arena.put(std::vector{rows})}});
           });
}

struct Store {
  std::string name;
  int size, frame_bytes, rows, stack, n_step;
  int goal_size = 0;
};

Selection select(Arena& arena, const Store& store, const Slots& slots) {
  const std::size_t size = store.size;
  // Uploaded, since memory that was never written is all one page of zeros.
  const ReplayView view = {store.size,
                           store.frame_bytes,
                           1,
                           1,
                           0,
                           arena.put(std::vector<std::byte>(size * store.frame_bytes)),
                           arena.uniform<std::uint32_t>(size, 0, 4),
                           arena.uniform(size),
                           arena.put(std::vector<std::uint8_t>(size)),
                           nullptr,
                           slots.info,
                           arena.zeros<std::int32_t>(1)};
  return {view,
          slots.drawn,
          store.rows,
          store.n_step,
          {.strategy = store.goal_size > 0 ? Hindsight::future : Hindsight::none,
           .share = 0.8F,
           .draw = slots.uniform.draw,
           .size = store.goal_size,
           .desired = store.goal_size}};
}

Work gather(Arena& arena, const Store& store) {
  const Slots slots(arena, store.size, store.rows,
                    store.goal_size > 0 ? episode_steps : store.n_step);
  const std::size_t rows = store.rows;
  const std::size_t bytes = rows * store.stack * store.frame_bytes;
  Work work = slots.then(
      {Gather{select(arena, store, slots), store.stack, 0.99F, arena.zeros<std::byte>(bytes),
              arena.zeros<std::byte>(bytes), arena.zeros<std::uint32_t>(rows), arena.zeros(rows),
              arena.zeros(rows), nullptr, arena.zeros<std::uint32_t>(rows)}});
  work.bytes = 4 * static_cast<double>(bytes);
  return work;
}

Work gather_goals(Arena& arena, const Store& store) {
  const Slots slots(arena, store.size, store.rows, episode_steps);
  const std::size_t size =
      static_cast<std::size_t>(store.rows) * (store.n_step + 1) * store.goal_size;
  return slots.then(
      {GatherGoals{select(arena, store, slots), arena.zeros(size), arena.zeros(size)}});
}

/// A step of each of `rows` environments, in episodes that never end.
Work store_steps(Arena& arena, const Store& store) {
  const std::size_t rows = store.rows;
  const int ring_size = store.size / store.rows;
  const std::size_t slots = rows * ring_size;
  const StepBatch steps = {store.rows,
                           arena.zeros<std::uint8_t>(rows),
                           nullptr,
                           nullptr,
                           arena.zeros<std::uint32_t>(rows),
                           arena.zeros(rows),
                           arena.zeros<std::uint8_t>(rows),
                           arena.zeros<std::byte>(rows * store.frame_bytes),
                           nullptr};
  const ReplayBooks books = {store.rows,
                             ring_size,
                             store.stack,
                             store.n_step,
                             false,
                             arena.zeros<Ring>(rows),
                             nullptr,
                             arena.zeros<SlotList>(rows),
                             arena.zeros<SlotInfo>(slots),
                             arena.zeros<std::int32_t>(slots),
                             arena.zeros<std::int32_t>(slots),
                             nullptr,
                             nullptr};
  return {.operations = {StoreSteps{steps, books, store.frame_bytes, 1, 1, 0,
                                    arena.zeros<std::byte>(slots * store.frame_bytes),
                                    arena.zeros<std::uint32_t>(slots), arena.zeros(slots),
                                    arena.zeros<std::uint8_t>(slots), nullptr, false}},
          .bytes = 2.0 * store.rows * store.frame_bytes};
}

}  // namespace

void add_replay() {
  for (const int size : {100'000, 1'000'000}) add_priorities(size);
  const Store her = {"her", 100'000, 400, 64, 1, 1, 50};
  for (const Store& store : {Store{"mlp", 100'000, 32, 64, 1, 1},
                             her,
                             {"nature", 5'000, 84 * 84, 32, 4, 1},
                             {"dueling", 5'000, 88 * 80, 32, 1, 3}}) {
    add("gather/" + store.name, [=](Arena& arena) { return gather(arena, store); });
    add("store_steps/" + store.name, [=](Arena& arena) { return store_steps(arena, store); });
  }
  add("gather_goals/her", [=](Arena& arena) { return gather_goals(arena, her); });
}

}  // namespace qflint::kernels::bench
