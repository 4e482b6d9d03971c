#include "kernels/math/sum_tree.h"

#include <algorithm>
#include <limits>

#include "core/require.h"
#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

using Parent = PriorityTree::Parent;

/// What `nodes` should hold above its leaves, each parent judged by its own children.
Expected parent_of(const PriorityTree& tree, const std::vector<float>& nodes, int level, int node) {
  const int first = tree.starts[level - 1] + node * tree_fanout;
  if (first >= tree.starts[level]) return {};
  const std::span children(&nodes[first], tree_fanout);
  if (tree.parent == Parent::max) return {*std::max_element(children.begin(), children.end())};
  Sum sum;
  for (const float child : children) sum.add(child);
  return sum.total();
}

/// A tree on the device.
struct Tree {
  static constexpr TreeState first_state = {.largest = 1.5F, .rejected = 7};

  Tree(Trial& trial, Parent parent, const std::vector<float>& leaves, bool writable)
      : tree(lay_out_tree(parent, static_cast<int>(leaves.size()))) {
    std::vector<float> values = leaves;
    values.resize(tree.starts[tree.levels]);
    for (int level = 1; level < tree.levels; ++level) {
      for (int i = tree.starts[level]; i < tree.starts[level + 1]; ++i) {
        values[i] =
            static_cast<float>(parent_of(tree, values, level, i - tree.starts[level]).value);
      }
    }
    nodes = writable ? trial.state("nodes", values, {.alignment = 64})
                     : trial.input("nodes", values, {.alignment = 64});
    state = trial.state<TreeState>("state", {first_state});
    tree.nodes = nodes.data();
    tree.state = state.data();
  }

  void expect_contents(std::vector<Expected> leaves, Expected largest, double rejected) const {
    const std::vector<float> got = nodes.values();
    std::vector<Expected> expected = std::move(leaves);
    expected.resize(tree.starts[1]);
    for (int level = 1; level < tree.levels; ++level) {
      for (int node = 0; node < tree.starts[level + 1] - tree.starts[level]; ++node) {
        expected.push_back(parent_of(tree, got, level, node));
      }
    }
    expect(nodes, expected);
    const TreeState after = state.values()[0];
    expect("state", {after.largest, static_cast<double>(after.rejected)}, {largest, {rejected}});
  }

  PriorityTree tree;
  Array<float> nodes;
  Array<TreeState> state;
};

/// Leaves with runs of zeros that empty whole families, and at least one that is positive.
std::vector<float> random_leaves(Trial& trial, int count, bool whole_numbers) {
  std::vector<float> leaves(count);
  bool empty_run = false;
  for (float& leaf : leaves) {
    empty_run = empty_run != trial.chance(0.02);
    if (empty_run || trial.chance(0.3)) continue;
    leaf = whole_numbers ? static_cast<float>(1 + trial.index(4)) : std::exp(trial.uniform(-6, 3));
  }
  leaves[trial.index(count)] = 2;
  return leaves;
}

std::vector<SlotInfo> random_tickets(Trial& trial, int count) {
  std::vector<SlotInfo> info(count);
  for (SlotInfo& slot : info) slot = {static_cast<std::uint32_t>(trial.index(6)), 0, 1};
  return info;
}

/// Slots that often repeat, however large the tree.
std::vector<std::int32_t> repeating_slots(Trial& trial, int count, int leaves) {
  std::vector<std::int32_t> slots = trial.indices(count, leaves);
  slots[0] = leaves - 1;
  for (int i = 1; i < count; ++i) {
    if (trial.chance(0.3)) slots[i] = slots[trial.index(i)];
  }
  return slots;
}

std::vector<Expected> exactly(const std::vector<float>& values) {
  std::vector<Expected> expected(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) expected[i].value = values[i];
  return expected;
}

/// x^y, which a device may take as exp(y ln x).
Expected power_of(double x, double y) {
  return within(6 + (x > 0 ? 2 * std::abs(y * std::log(x)) : 0), std::pow(x, y));
}

void check_reset_priorities(Trial& trial, Parent parent, int size, int count) {
  std::vector<float> leaves = random_leaves(trial, size, false);
  const Tree tree(trial, parent, leaves, true);
  const std::vector<SlotInfo> info = random_tickets(trial, size);
  const std::vector<std::int32_t> slots = repeating_slots(trial, count, size);
  trial.run(ResetPriorities{tree.tree, trial.input("info", info).data(),
                            trial.input("slots", slots).data(),
                            trial.input("count", std::vector{count}).data()});

  const auto [largest, rejected] = Tree::first_state;
  for (const int slot : slots) leaves[slot] = info[slot].ticket != 0 ? largest : 0;
  tree.expect_contents(exactly(leaves), {largest}, rejected);
}

void check_update_priorities(Trial& trial, Parent parent, int size, int count, float alpha) {
  const std::vector<float> leaves = random_leaves(trial, size, false);
  const Tree tree(trial, parent, leaves, true);
  const std::vector<SlotInfo> info = random_tickets(trial, size);
  const std::vector<std::int32_t> slots = repeating_slots(trial, count, size);
  constexpr std::array unusual = {0.0F, std::numeric_limits<float>::quiet_NaN(),
                                  -std::numeric_limits<float>::infinity()};
  std::vector<std::uint32_t> tickets(count);
  std::vector<float> errors = trial.floats(count, -4, 4);
  for (int i = 0; i < count; ++i) {
    tickets[i] = trial.chance(0.8) ? info[slots[i]].ticket : trial.index(6);
    if (trial.chance(0.2)) errors[i] = unusual[trial.index(3)];
  }
  trial.run(UpdatePriorities{tree.tree, trial.input("info", info).data(),
                             trial.input("slots", slots).data(),
                             trial.input("tickets", tickets).data(),
                             trial.input("td_errors", errors).data(), count, alpha});

  std::vector<Expected> expected = exactly(leaves);
  Expected largest = {Tree::first_state.largest};
  double rejected = Tree::first_state.rejected;
  for (int i = 0; i < count; ++i) {
    if (tickets[i] == 0 || tickets[i] != info[slots[i]].ticket) continue;
    if (!std::isfinite(errors[i])) {
      ++rejected;
      continue;
    }
    Sum leaf;
    leaf.add(power_of(std::abs(errors[i]), alpha));
    leaf.add(priority_floor);
    expected[slots[i]] = leaf.total();
    if (leaf.total().value > largest.value) largest = leaf.total();
  }
  tree.expect_contents(expected, largest, rejected);
}

/// With `given` masses, all is in whole numbers and halves, so a mass on a boundary has one answer.
void check_sample_proportional(Trial& trial, int size, int count, bool given) {
  const std::vector<float> leaves = random_leaves(trial, size, given);
  const Tree tree(trial, Parent::sum, leaves, false);
  std::vector<double> starts = {0};
  for (const float leaf : leaves) starts.push_back(starts.back() + leaf);
  const double total = starts.back();
  std::vector<float> masses(given ? count : 0);
  for (float& mass : masses)
    mass = static_cast<float>(trial.index(2 * static_cast<int>(total))) / 2;
  if (given) masses.back() = static_cast<float>(total);

  const float beta = trial.uniform(0.4, 1);
  const auto slots = trial.output<std::int32_t>("slots", count);
  const auto weights = trial.output("weights", count);
  trial.run(SampleProportional{tree.tree, trial.draw(), trial.input<float>("beta", {beta}).data(),
                               slots.data(), weights.data(), count,
                               trial.input("masses", masses).data()});

  const std::vector<std::int32_t> got = slots.values();
  const double slack = given ? 0 : tree.tree.levels * ulp * total;
  double smallest = total;
  for (int i = 0; i < count; ++i) {
    const int slot = got[i];
    if (slot < 0 || slot >= size || leaves[slot] == 0)
      fail("slots[{}]: got {}, an empty leaf", i, slot);
    const double within_stratum = trial.drawn_bits(Stream::sampling, i).x * 0x1p-32;
    const double mass = given ? masses[i] : (i + within_stratum) * total / count;
    if (mass < starts[slot] - slack ||
        (mass >= starts[slot + 1] + slack && starts[slot + 1] < total)) {
      fail("slots[{}]: got {}, which spans [{}, {}), expected the mass {}, tolerance {:.3g}", i,
           slot, starts[slot], starts[slot + 1], mass, slack);
    }
    smallest = std::min<double>(smallest, leaves[slot]);
  }
  std::vector<Expected> expected(count);
  for (int i = 0; i < count; ++i) expected[i] = power_of(smallest / leaves[got[i]], beta);
  expect(weights, expected);
}

void check_sample_top(Trial& trial, int size, int count, bool ties) {
  const std::vector<float> leaves = random_leaves(trial, size, ties);
  const Tree tree(trial, Parent::max, leaves, false);
  const auto slots = trial.output<std::int32_t>("slots", count);
  trial.run(SampleTop{tree.tree, slots.data(), count});

  std::vector<std::pair<float, int>> ranking;
  for (int slot = 0; slot < size; ++slot) {
    if (leaves[slot] > 0) ranking.emplace_back(-leaves[slot], slot);
  }
  std::sort(ranking.begin(), ranking.end());
  std::vector<std::int32_t> expected(count);
  for (int i = 0; i < count; ++i) expected[i] = ranking[i % ranking.size()].second;
  expect_equal(slots, expected);
}

}  // namespace

void add_sum_tree(Table& table) {
  // Leaves, for trees of one to six levels, and entries.
  for (const auto& shape : {std::array{1, 1},
                            {1, 3},
                            {3, 17},
                            {16, 3},
                            {17, 65},
                            {65, 1100},
                            {256, 64},
                            {257, 1},
                            {1000, 19},
                            {4097, 65},
                            {5000, 1100},
                            {70'001, 33}}) {
    const int size = shape[0];
    const int count = shape[1];
    const std::string name = fmt::format("{} of {} leaves", count, size);
    for (const Parent parent : {Parent::sum, Parent::max}) {
      const std::string kind = name + (parent == Parent::sum ? ", sums" : ", maxima");
      table.add(ResetPriorities::name, kind,
                [=](Trial& trial) { check_reset_priorities(trial, parent, size, count); });
      table.add(UpdatePriorities::name, kind, [=](Trial& trial) {
        check_update_priorities(trial, parent, size, count, parent == Parent::sum ? 0.6F : 1);
      });
    }
    for (const bool whole : {false, true}) {
      table.add(SampleProportional::name, name + (whole ? ", given masses" : ""),
                [=](Trial& trial) { check_sample_proportional(trial, size, count, whole); });
      table.add(SampleTop::name, name + (whole ? ", many ties" : ""),
                [=](Trial& trial) { check_sample_top(trial, size, count, whole); });
    }
  }
  table.add(UpdatePriorities::name, "alpha 0",
            [](Trial& trial) { check_update_priorities(trial, Parent::sum, 65, 65, 0); });
}

}  // namespace qflint::kernels::cases
