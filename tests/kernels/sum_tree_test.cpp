#include "kernels/math/sum_tree.h"

#include <numeric>

#include "support/kernel_test.h"

namespace qflint::kernels {
namespace {

using Slots = std::vector<std::int32_t>;
using test::near;

class SumTreeTest : public test::KernelTest {
 protected:
  /// A tree whose slots hold the ticket 1, or are unusable where the leaf is 0.
  void plant(const std::vector<float>& values,
             PriorityTree::Parent parent = PriorityTree::Parent::sum) {
    size = static_cast<int>(values.size());
    tree = lay_out_tree(parent, size);
    tree.nodes = zeros(tree.starts[tree.levels]);
    tree.state = put<TreeState>({{1, 0}});
    std::vector<SlotInfo> slots;
    slots.reserve(size);
    for (const float value : values) slots.push_back({value > 0 ? 1U : 0U, 0, 1});
    info = put(slots);
    Slots all(size);
    std::iota(all.begin(), all.end(), 0);
    update(all, values);
  }

  void update(const Slots& slots, const std::vector<float>& td_errors, float alpha = 1) {
    device().run(UpdatePriorities{tree, info, put(slots), put(std::vector(slots.size(), 1U)),
                                  put(td_errors), static_cast<int>(slots.size()), alpha});
  }

  /// As the store does when a slot is filled again, or with the ticket 0 when it is overwritten.
  void refill(int slot, std::uint32_t ticket) {
    const SlotInfo fresh = {ticket, 0, 1};
    device().upload(info + slot, &fresh, sizeof fresh);
    device().run(ResetPriorities{tree, info, put<std::int32_t>({slot}), put<std::int32_t>({1})});
  }

  /// With no masses, they are drawn.
  Slots sample(std::size_t count, const std::vector<float>& masses = {}) {
    auto* slots = zeros<std::int32_t>(count);
    float* device_weights = zeros(count);
    device().run(SampleProportional{tree,
                                    {1, put<std::uint64_t>({++draws})},
                                    put({1}),
                                    slots,
                                    device_weights,
                                    static_cast<int>(count),
                                    masses.empty() ? nullptr : put(masses)});
    weights = get(device_weights, count);
    return get(slots, count);
  }

  std::vector<float> leaves() { return get(tree.nodes, size); }
  float total() { return get(tree_level(tree, tree.levels - 1), 1)[0]; }

  int size = 0;
  PriorityTree tree = {};
  SlotInfo* info = nullptr;
  std::uint64_t draws = 0;
  std::vector<float> weights;
};

QFLINT_KERNEL_SUITE(SumTreeKernel, SumTreeTest);

TEST_P(SumTreeKernel, DoesNotDrift) {
  plant({1e8F, 1});
  update({1}, {5});
  update({0}, {1});
  EXPECT_EQ(total(), 6);
}

TEST_P(SumTreeKernel, NeverLandsOnAnEmptyLeaf) {
  plant({0, 2, 3, 0});
  EXPECT_EQ(sample(3, {0, 2.5F, 5}), (Slots{1, 2, 2}));
}

TEST_P(SumTreeKernel, ReachesTheNewestEntry) {
  plant({1, 3});
  // One draw from each of 400 strata leaves nothing to chance.
  EXPECT_EQ(std::ranges::count(sample(400), 1), 300);
  plant({7});
  EXPECT_EQ(sample(1), Slots{0});
  EXPECT_TRUE(near(weights, {1}));
}

TEST_P(SumTreeKernel, KeepsTheOrderOfAnyCapacity) {
  plant({1, 2, 3});
  EXPECT_EQ(sample(3, {0.5F, 2.5F, 5.5F}), (Slots{0, 1, 2}));
}

TEST_P(SumTreeKernel, LetsTheLastOfARepeatedSlotWin) {
  plant({1, 1, 1, 1});
  update({2, 2}, {5, 3});
  EXPECT_TRUE(near(leaves(), {1, 1, 3, 1}));
  EXPECT_TRUE(near({total()}, {6}));
}

TEST_P(SumTreeKernel, KeepsALatePriorityFromANewerTransition) {
  plant({1, 2});
  refill(0, 2);
  update({0}, {50});
  EXPECT_TRUE(near(leaves(), {2, 2}));
}

TEST_P(SumTreeKernel, AppliesAlphaOnce) {
  plant({1, 0});
  update({0}, {16}, 0.5F);
  refill(1, 1);
  EXPECT_TRUE(near(leaves(), {4, 4}));
}

TEST_P(SumTreeKernel, DividesWeightsByTheLargestOfTheBatch) {
  plant({1, 2, 4, 8, 0, 0, 0, 0});
  EXPECT_EQ(sample(2, {2, 10}), (Slots{1, 3}));
  EXPECT_TRUE(near(weights, {1, 0.25}));
}

TEST_P(SumTreeKernel, RanksByMagnitude) {
  plant({1, 1}, PriorityTree::Parent::max);
  update({1, 0}, {-3, 1});
  EXPECT_TRUE(near(leaves(), {1, 3}));
  auto* slots = zeros<std::int32_t>(3);
  device().run(SampleTop{tree, slots, 3});
  EXPECT_EQ(get(slots, 3), (Slots{1, 0, 1}));
}

TEST_P(SumTreeKernel, DrawsOnlyUsableSlots) {
  plant({1, 1, 1, 1, 1, 100, 100, 100});
  for (const int slot : {5, 6, 7}) refill(slot, 0);
  for (int draw = 0; draw < 20; ++draw) EXPECT_LE(std::ranges::max(sample(4)), 4);
}

TEST_P(SumTreeKernel, ReportsANanAndKeepsItsTotal) {
  plant({1, 2});
  update({0, 1}, {NAN, INFINITY});
  EXPECT_TRUE(near({total()}, {3}));
  EXPECT_EQ(get(tree.state, 1)[0].rejected, 2);
}

TEST_P(SumTreeKernel, StaysFiniteUnderHugePriorities) {
  plant({1, 1, 1});
  update({0, 1, 2}, {3e38F, 3e38F, 3e38F}, 2);
  EXPECT_TRUE(std::isfinite(total()));
  EXPECT_EQ(sample(3), (Slots{0, 1, 2}));
  EXPECT_TRUE(near(weights, {1, 1, 1}));
}

}  // namespace
}  // namespace qflint::kernels
