// From a list of operations to a graph with branches. A network and its target are each too small
// to fill a GPU, and neither needs the other, so they should run at once.
#pragma once

#include <span>
#include <vector>

#include "kernels/operation.h"

namespace qflint::kernels::cuda {

inline constexpr int most_branches = 4;

/// One operation, or several that are fused. It runs after the earlier pieces of its own branch.
struct Piece {
  std::span<const Operation> operations = {};
  int branch = 0;
  std::vector<int> waits = {};  ///< The pieces of other branches that it must follow too.
  bool is_awaited = false;
};

/// Returns the pieces in the order of the list, between two empty pieces on branch 0: every branch
/// forks from the first, and has joined by the last. Two pieces whose footprints collide always run
/// in order.
std::vector<Piece> plan_branches(std::span<const Operation> operations);

}  // namespace qflint::kernels::cuda
