// The plain kernels take one sample all the way down or up the tree, and wait for memory at every
// level. These take a run of samples one level at a time, so that the waits overlap.
#include "kernels/math/sum_tree.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <bit>
#include <functional>

#include "kernels/eigen/kernels.h"
#include "kernels/simd/kernels.h"

namespace qflint::kernels::simd {
namespace {

constexpr int run_length = 64;

/// `descend` of math/sum_tree.h, for a run of samples: with the samples innermost, there are no
/// branches to mispredict and the chains of additions run side by side.
void descend_together(const PriorityTree& tree, int level, int count, std::int32_t* nodes,
                      double* masses) {
  for (int i = 0; i < count; ++i) {
    const float* children = tree_children(tree, level, nodes[i]);
    std::array<double, tree_fanout> starts;
    double start = 0;
    int child = 0;
    for (int j = 0; j < tree_fanout; ++j) {
      starts[j] = start;
      child += start <= masses[i] ? 1 : 0;
      start += children[j];
    }
    do {
      --child;
    } while (child > 0 && children[child] == 0);
    masses[i] -= starts[child];
    nodes[i] = nodes[i] * tree_fanout + child;
    if (level > 1) hwy::Prefetch(tree_children(tree, level - 1, nodes[i]));
  }
}

/// Orders nodes by value and then by lower index. Positive floats order as their bits do.
std::uint64_t rank_key(float value, int node) {
  return std::uint64_t{std::bit_cast<std::uint32_t>(value)} << 32 |
         ~static_cast<std::uint32_t>(node);
}

int node_of(std::uint64_t key) { return static_cast<int>(~static_cast<std::uint32_t>(key)); }

}  // namespace

void run(const Cores& /*cores*/, const SampleProportional& op) {
  for (int first = 0; first < op.count; first += run_length) {
    const int count = std::min(run_length, op.count - first);
    std::array<double, run_length> masses;
    for (int i = 0; i < count; ++i) masses[i] = sample_mass(op, first + i);
    std::fill_n(op.slots + first, count, 0);
    for (int level = op.tree.levels - 1; level > 0; --level) {
      descend_together(op.tree, level, count, op.slots + first, masses.data());
    }
  }
  float smallest = FLT_MAX;
  for (int i = 0; i < op.count; ++i) smallest = std::min(smallest, op.tree.nodes[op.slots[i]]);
  for (int i = 0; i < op.count; ++i)
    op.weights[i] = std::pow(smallest / op.tree.nodes[op.slots[i]], *op.beta);
}

void run(const Cores& /*cores*/, const UpdatePriorities& op) {
  for (int i = 0; i < op.count; ++i) eigen::write_leaf(op, i);
  for (int level = 1, shift = 4; level < op.tree.levels; ++level, shift += 4) {
    static_assert(tree_fanout == 1 << 4);
    for (int i = 0; i < op.count; ++i) {
      // Stratified samples come in order, so near the root most share their neighbour's node.
      const int node = op.slots[i] >> shift;
      if (i == 0 || node != op.slots[i - 1] >> shift) refresh_node(op.tree, level, node);
    }
  }
}

std::size_t scratch_bytes(const SampleTop& op) {
  return static_cast<std::size_t>(op.count) * tree_fanout * sizeof(std::uint64_t);
}

void run(const Cores& cores, const SampleTop& op) {
  auto* keys = reinterpret_cast<std::uint64_t*>(cores.workspace);
  int kept = 1;
  op.slots[0] = 0;
  for (int level = op.tree.levels - 1; level > 0; --level) {
    int candidates = 0;
    for (const int parent : std::span(op.slots, kept)) {
      const float* children = tree_children(op.tree, level, parent);
      for (int child = 0; child < tree_fanout; ++child) {
        keys[candidates] = rank_key(children[child], parent * tree_fanout + child);
        candidates += children[child] > 0 ? 1 : 0;
      }
    }
    kept = std::min(candidates, op.count);
    std::partial_sort(keys, keys + kept, keys + candidates, std::greater<>());
    std::transform(keys, keys + kept, op.slots, node_of);
  }
  for (int i = kept; i < op.count; ++i) op.slots[i] = op.slots[i - kept];
}

}  // namespace qflint::kernels::simd
