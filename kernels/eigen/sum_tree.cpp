#include "kernels/math/sum_tree.h"

#include <algorithm>
#include <vector>

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {
namespace {

void refresh_ancestors(const PriorityTree& tree, int slot) {
  for (int level = 1, node = slot; level < tree.levels; ++level) {
    node /= tree_fanout;
    refresh_node(tree, level, node);
  }
}

}  // namespace

void run(const ResetPriorities& op) {
  for (const int slot : std::span(op.slots, *op.count)) {
    op.tree.nodes[slot] = op.info[slot].ticket != 0 ? op.tree.state->largest : 0;
    refresh_ancestors(op.tree, slot);
  }
}

void write_leaf(const UpdatePriorities& op, int entry) {
  TreeState& state = *op.tree.state;
  if (!is_current(op, entry)) return;
  if (!is_finite(op.td_errors[entry])) {
    ++state.rejected;
    return;
  }
  const float leaf = leaf_priority(op.td_errors[entry], op.alpha);
  state.largest = std::max(state.largest, leaf);
  op.tree.nodes[op.slots[entry]] = leaf;
}

void run(const UpdatePriorities& op) {
  for (int i = 0; i < op.count; ++i) {
    write_leaf(op, i);
    refresh_ancestors(op.tree, op.slots[i]);
  }
}

void run(const SampleProportional& op) {
  float smallest = FLT_MAX;
  for (int i = 0; i < op.count; ++i) {
    double mass = sample_mass(op, i);
    int node = 0;
    for (int level = op.tree.levels - 1; level > 0; --level) {
      node = node * tree_fanout + descend(tree_children(op.tree, level, node), mass);
    }
    op.slots[i] = node;
    smallest = std::min(smallest, op.tree.nodes[node]);
  }
  for (int i = 0; i < op.count; ++i) {
    op.weights[i] = std::pow(smallest / op.tree.nodes[op.slots[i]], *op.beta);
  }
}

void run(const SampleTop& op) {
  std::vector<int> best = {0};
  for (int level = op.tree.levels - 2; level >= 0; --level) {
    const float* values = tree_level(op.tree, level);
    std::vector<int> children;
    for (const int parent : best) {
      for (int child = parent * tree_fanout; child < (parent + 1) * tree_fanout; ++child) {
        if (values[child] > 0) children.push_back(child);
      }
    }
    std::ranges::sort(children, [&](int a, int b) {
      return values[a] != values[b] ? values[a] > values[b] : a < b;
    });
    children.resize(std::min<std::size_t>(children.size(), op.count));
    best = children;
  }
  for (int i = 0; i < op.count; ++i) op.slots[i] = best[i % best.size()];
}

}  // namespace qflint::kernels::eigen
