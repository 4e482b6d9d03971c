// Finds the parts of a recording that threads can run side by side, such as a network and its
// target, or twin critics. A thread that has a whole network to itself keeps its activations in its
// own cache, and waits for the others only once.
#pragma once

#include <span>
#include <vector>

#include "kernels/operation.h"

namespace qflint::kernels::simd {

/// Branches that do not touch each other's memory, and take about as long as each other. A wave of
/// one branch uses all the threads for each of its operations.
using Wave = std::vector<std::vector<Operation>>;

/// No wave has more branches than there are threads.
std::vector<Wave> plan_waves(std::span<const Operation> operations, int threads);

}  // namespace qflint::kernels::simd
