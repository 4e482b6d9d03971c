#pragma once

#include <cfloat>
#include <cmath>

#include "kernels/math/host_device.h"
#include "kernels/math/round.h"
#include "kernels/ops/sum_tree.h"

namespace qflint::kernels {

/// The layout of a tree of at most 2^30 leaves, with no memory yet.
inline PriorityTree lay_out_tree(PriorityTree::Parent parent, int leaves) {
  PriorityTree tree = {};
  tree.parent = parent;
  for (int nodes = leaves;; nodes = divide_up(nodes, tree_fanout)) {
    tree.starts[tree.levels + 1] = tree.starts[tree.levels] + round_up(nodes, tree_fanout);
    ++tree.levels;
    if (nodes == 1) return tree;
  }
}

QFLINT_HOST_DEVICE float* tree_level(const PriorityTree& tree, int level) {
  return tree.nodes + tree.starts[level];
}

/// The 16 children of `node`, which is on `level`.
QFLINT_HOST_DEVICE const float* tree_children(const PriorityTree& tree, int level, int node) {
  return tree_level(tree, level - 1) + std::ptrdiff_t{node} * tree_fanout;
}

QFLINT_HOST_DEVICE float tree_root(const PriorityTree& tree) {
  return *tree_level(tree, tree.levels - 1);
}

QFLINT_HOST_DEVICE float combine(PriorityTree::Parent parent, float a, float b) {
  return parent == PriorityTree::Parent::sum ? a + b : a > b ? a : b;
}

/// Recomputes a node. Halves are folded together, the order in which vector registers would do it.
QFLINT_HOST_DEVICE void refresh_node(const PriorityTree& tree, int level, int node) {
  const float* children = tree_children(tree, level, node);
  const PriorityTree::Parent parent = tree.parent;
  float quarter[4];
  for (int i = 0; i < 4; ++i) {
    quarter[i] = combine(parent, combine(parent, children[i], children[i + 8]),
                         combine(parent, children[i + 4], children[i + 12]));
  }
  tree_level(tree, level)[node] = combine(parent, combine(parent, quarter[0], quarter[2]),
                                          combine(parent, quarter[1], quarter[3]));
}

/// Leaves are capped so that the sum of 2^30 of them is finite.
QFLINT_HOST_DEVICE float leaf_priority(float td_error, float alpha) {
  const float leaf = powf(fabsf(td_error), alpha) + priority_floor;
  return leaf < 1e28F ? leaf : 1e28F;
}

QFLINT_HOST_DEVICE bool is_finite(float x) { return fabsf(x) <= FLT_MAX; }

/// Whether entry `i` still refers to the transition that its slot holds.
QFLINT_HOST_DEVICE bool is_current(const UpdatePriorities& op, int i) {
  return op.tickets[i] != 0 && op.tickets[i] == op.info[op.slots[i]].ticket;
}

/// Where sample `i` falls in [0, total]. It is a double, as a float could not resolve 2^24 leaves.
QFLINT_HOST_DEVICE double sample_mass(const SampleProportional& op, int i) {
  if (op.masses != nullptr) return op.masses[i];
  const double within = random_bits(op.draw, Stream::sampling, i).x * 0x1p-32;
  return (i + within) * (static_cast<double>(tree_root(op.tree)) / op.count);
}

/// Descends one level: returns the last positive child that starts at or before `mass`, and makes
/// `mass` relative to it. So an empty child is never chosen, even if rounding carries `mass` past
/// the end.
QFLINT_HOST_DEVICE int descend(const float* children, double& mass) {
  int chosen = 0;
  double chosen_start = 0;
  double start = 0;
  for (int child = 0; child < tree_fanout; ++child) {
    if (children[child] > 0 && start <= mass) {
      chosen = child;
      chosen_start = start;
    }
    start += children[child];
  }
  mass -= chosen_start;
  return chosen;
}

}  // namespace qflint::kernels
