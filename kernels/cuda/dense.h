// Several networks' dense layers, side by side in the same launches. There are at most
// most_networks, with max_dense_layers layers among them, and none touches what another writes.
#pragma once

#include <span>

#include "kernels/cuda/queue.h"
#include "kernels/ops/dense.h"
#include "kernels/ops/td_loss.h"

namespace qflint::kernels::cuda {

inline constexpr int most_networks = 8;

void run_together(Queue& queue, std::span<const DenseForward> ops);

/// If there is one operation and it `is_stack`, `loss` may be fused in: it then computes the last
/// layer's grad first.
void run_together(Queue& queue, std::span<const DenseBackward> ops, const TdLoss& loss = {});

}  // namespace qflint::kernels::cuda
