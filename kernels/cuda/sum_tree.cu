// Each kernel is one block. A batch is small, and the tree's levels need a barrier between them,
// which within a block costs far less than another launch.
#include <algorithm>
#include <bit>
#include <climits>

#include "kernels/cuda/kernels.h"
#include "kernels/cuda/reduce.h"
#include "kernels/cuda/tick.h"
#include "kernels/math/sum_tree.h"

namespace qflint::kernels::cuda {
namespace {

constexpr int no_slot = -1;

struct BlockSlots {
  int slots[block_size];
};

/// Each thread sets a leaf, or none, and then the leaves' ancestors are recomputed level by level.
/// Where paths meet, the highest thread carries on alone. So a node has one writer, and the last
/// entry for a slot wins.
__device__ void set_leaves(const PriorityTree& tree, int slot, float leaf) {
  int* slots = shared<BlockSlots>().slots;
  slots[thread_index()] = slot;
  __syncthreads();

  // Two paths meet on the level where the slots' remaining base-16 digits are the same.
  int nearest = INT_MAX;
  for (int other = thread_index() + 1; other < thread_count(); ++other) {
    if (slots[other] != no_slot) nearest = min(nearest, slots[other] ^ slot);
  }
  const bool highest = nearest == INT_MAX;

  for (int level = 0, node = slot; level < tree.levels; ++level) {
    if (slot != no_slot && (highest || nearest != 0)) {
      if (level == 0) {
        tree.nodes[slot] = leaf;
      } else {
        refresh_node(tree, level, node);
      }
    }
    node /= tree_fanout;
    nearest /= tree_fanout;
    __syncthreads();
  }
}

__global__ void reset_priorities_kernel(const __grid_constant__ ResetPriorities op) {
  const int count = *op.count;
  for (int first = 0; first < count; first += thread_count()) {
    const int i = first + thread_index();
    const int slot = i < count ? op.slots[i] : no_slot;
    const bool usable = slot != no_slot && op.info[slot].ticket != 0;
    set_leaves(op.tree, slot, usable ? op.tree.state->largest : 0);
  }
}

__global__ void update_priorities_kernel(const __grid_constant__ UpdatePriorities op) {
  float largest = 0;
  int rejected = 0;
  for (int first = 0; first < op.count; first += thread_count()) {
    const int i = first + thread_index();
    const bool current = i < op.count && is_current(op, i);
    const bool accepted = current && is_finite(op.td_errors[i]);
    const float leaf = accepted ? leaf_priority(op.td_errors[i], op.alpha) : 0;
    largest = fmaxf(largest, leaf);
    rejected += current && !accepted ? 1 : 0;
    set_leaves(op.tree, accepted ? op.slots[i] : no_slot, leaf);
  }

  largest = block_reduce(largest, Max());
  rejected = block_reduce(rejected, Sum());
  if (thread_index() != 0) return;
  op.tree.state->largest = fmaxf(op.tree.state->largest, largest);
  op.tree.state->rejected += rejected;
}

/// A thread walks one sample down the tree.
__global__ void sample_proportional_kernel(Tick tick,
                                           const __grid_constant__ SampleProportional op) {
  tick_first(tick);
  float smallest = FLT_MAX;
  for (int i = thread_index(); i < op.count; i += thread_count()) {
    double mass = sample_mass(op, i);
    int node = 0;
    for (int level = op.tree.levels - 1; level > 0; --level) {
      node = node * tree_fanout + descend(tree_children(op.tree, level, node), mass);
    }
    op.slots[i] = node;
    smallest = fminf(smallest, op.tree.nodes[node]);
  }
  smallest = block_reduce(smallest, Min());
  for (int i = thread_index(); i < op.count; i += thread_count()) {
    op.weights[i] = powf(smallest / op.tree.nodes[op.slots[i]], *op.beta);
  }
}

/// Positive floats order as their bits do, so larger keys are higher values, then lower nodes.
using Key = std::uint64_t;
__device__ Key make_key(float value, int node) {
  return value > 0 ? Key{__float_as_uint(value)} << 32 | ~static_cast<unsigned>(node) : 0;
}
__device__ int node_of(Key key) { return static_cast<int>(~static_cast<unsigned>(key)); }

/// Batcher's bitonic sort, largest first. `size` is a power of 2.
__device__ void sort_descending(Key* keys, int size) {
  for (int length = 2; length <= size; length *= 2) {
    for (int gap = length / 2; gap > 0; gap /= 2) {
      for (int pair = thread_index(); pair < size / 2; pair += thread_count()) {
        const int low = 2 * pair - (pair & (gap - 1));
        const Key a = keys[low];
        const Key b = keys[low + gap];
        if ((a < b) == ((low & length) == 0)) {
          keys[low] = b;
          keys[low + gap] = a;
        }
      }
      __syncthreads();
    }
  }
}

/// `slots` holds each level's best nodes on the way down. The keys of their children are sorted in
/// shared memory, or in `spill` if they are too many.
__global__ void sample_top_kernel(const __grid_constant__ SampleTop op, Key* spill) {
  Key* keys = spill != nullptr ? spill : dynamic_shared<Key>();
  for (int i = thread_index(); i < op.count; i += thread_count()) op.slots[i] = 0;
  int kept = 1;

  for (int level = op.tree.levels - 2; level >= 0 && kept > 0; --level) {
    __syncthreads();
    const float* values = tree_level(op.tree, level);
    int size = tree_fanout;
    while (size < kept * tree_fanout) size *= 2;
    int positive = 0;
    for (int i = thread_index(); i < size; i += thread_count()) {
      Key key = 0;
      if (i < kept * tree_fanout) {
        const int child = op.slots[i / tree_fanout] * tree_fanout + i % tree_fanout;
        key = make_key(values[child], child);
      }
      keys[i] = key;
      positive += key != 0 ? 1 : 0;
    }
    kept = min(block_reduce(positive, Sum()), op.count);
    sort_descending(keys, size);
    for (int i = thread_index(); i < op.count && kept > 0; i += thread_count()) {
      op.slots[i] = node_of(keys[i % kept]);
    }
  }
}

Grid one_block(int count) { return {.threads = block_size_for(count)}; }

}  // namespace

void run(Queue& queue, const ResetPriorities& op) {
  queue.launch(reset_priorities_kernel, one_block(2 * warp_size), op);
}

void run(Queue& queue, const UpdatePriorities& op) {
  queue.launch(update_priorities_kernel, one_block(op.count), op);
}

void run(Queue& queue, const SampleProportional& op) { run(queue, Tick{}, op); }

void run(Queue& queue, const Tick& tick, const SampleProportional& op) {
  queue.launch(sample_proportional_kernel, one_block(op.count), tick, op);
}

void run(Queue& queue, const SampleTop& op) {
  constexpr std::size_t most_shared_keys = 4096;
  const std::size_t keys = std::bit_ceil(static_cast<std::size_t>(op.count)) * tree_fanout;
  const bool fit = keys <= most_shared_keys;
  queue.launch(sample_top_kernel, {.shared_bytes = fit ? keys * sizeof(Key) : 0}, op,
               fit ? nullptr : queue.workspace<Key>(keys));
}

}  // namespace qflint::kernels::cuda
