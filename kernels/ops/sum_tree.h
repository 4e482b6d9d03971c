// Prioritised replay (Schaul et al., 2016) over a tree whose leaves are the slots' priorities.
//
// Each node has 16 children, which fill one cache line: a million leaves are five lines from the
// root, where a binary tree has twenty. A parent is always recomputed from its children, never
// adjusted by a difference, so rounding errors cannot build up.
#pragma once

#include <cstdint>

#include "kernels/math/philox.h"
#include "kernels/ops/replay_view.h"

namespace qflint::kernels {

inline constexpr int tree_fanout = 16;
inline constexpr int max_tree_levels = 9;

/// Added to every priority, so that a usable slot's leaf is never 0.
inline constexpr float priority_floor = 1e-8F;

struct TreeState {
  float largest;           ///< The largest leaf so far. It starts at 1.
  std::uint32_t rejected;  ///< Priorities that were not finite, and so were not written.
};

/// Level 0 holds the leaves and the last level the root. Every level is padded with zeros to a
/// multiple of `tree_fanout` nodes. math/sum_tree.h computes the layout.
struct PriorityTree {
  enum class Parent { sum, max };

  Parent parent;  ///< A sum for SampleProportional; a maximum for SampleTop.
  int levels;
  int starts[max_tree_levels + 1];  ///< Each level's offset in `nodes`, then the total size.
  float* nodes;                     ///< Aligned to 64 bytes.
  TreeState* state;
};

/// For slots that have been filled or overwritten: leaf = the slot is usable ? largest : 0.
struct ResetPriorities {
  static constexpr const char* name = "reset_priorities";

  PriorityTree tree;
  const SlotInfo* info;
  const std::int32_t* slots;  ///< [*count]; may repeat.
  const std::int32_t* count;
};

/// leaf = |td_error|^alpha + priority_floor, and largest = max(largest, leaf). Entries apply as if
/// in order, so the last for a slot wins. An entry whose ticket is 0 or differs from the slot's is
/// skipped. Any other whose TD error is not finite is skipped and counted in `rejected`.
struct UpdatePriorities {
  static constexpr const char* name = "update_priorities";

  PriorityTree tree;
  const SlotInfo* info;
  const std::int32_t* slots;     ///< [count]
  const std::uint32_t* tickets;  ///< [count]
  const float* td_errors;        ///< [count]
  int count;
  float alpha;
};

/// Draws slots in proportion to their leaves, one from each of `count` equal strata of the total. A
/// leaf of 0 is never drawn. The importance weight (N P)^-beta, divided by the batch's largest,
/// simplifies to (the batch's smallest leaf / leaf)^beta.
struct SampleProportional {
  static constexpr const char* name = "sample_proportional";

  PriorityTree tree;
  Draw draw;
  const float* beta;
  std::int32_t* slots;  ///< [count]
  float* weights;       ///< [count]
  int count;
  const float* masses = nullptr;  ///< [count], optional: fixed points in [0, total], not random.
};

/// The `count` slots of highest priority, in descending order, the lower slot first among equals.
/// If there are fewer positive leaves (there is at least one), they repeat in turn.
///
/// The best k leaves lie under the best k nodes of every level, so the search keeps k nodes per
/// level and examines 16 k, however large the replay buffer is.
struct SampleTop {
  static constexpr const char* name = "sample_top";

  PriorityTree tree;
  std::int32_t* slots;  ///< [count]
  int count;
};

}  // namespace qflint::kernels
