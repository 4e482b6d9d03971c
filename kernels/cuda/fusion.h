// Kernel fusion: consecutive operations of a recording that share launches. For a small network the
// launches are the main cost.
//
//   Tick, then a sample             one block, which counts and then draws
//   networks of dense layers        side by side, if none touches what another writes
//   TdLoss, then a narrow stack     a block finds its own rows' loss, and carries it back
#pragma once

#include <cstddef>
#include <span>

#include "kernels/cuda/queue.h"
#include "kernels/operation.h"

namespace qflint::kernels::cuda {

/// How many of the first operations run together: at least 1.
std::size_t count_fused(std::span<const Operation> operations);

/// Runs two or more that count_fused has put together. It takes no workspace.
void run_fused(Queue& queue, std::span<const Operation> operations);

}  // namespace qflint::kernels::cuda
