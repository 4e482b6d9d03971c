// Whole stacks of narrow dense layers, with the activations kept on the chip. Always in fp32: these
// wait for memory, so tensor cores would not speed them up.
#pragma once

#include <cstddef>
#include <span>

#include "kernels/cuda/queue.h"
#include "kernels/ops/dense.h"
#include "kernels/ops/td_loss.h"

namespace qflint::kernels::cuda {

/// How many of the first layers can form a stack.
std::size_t count_narrow(std::span<const DenseLayer> layers, int rows);

bool is_stack(const DenseBackward& op);

/// Each is one launch for several stacks side by side, as in dense.h. The backward one computes
/// only the activations' grads, and not the parameters' gradients.
void run_stacks(Queue& queue, std::span<const DenseForward> ops);
void run_stacks(Queue& queue, std::span<const DenseBackward> ops, const TdLoss& loss);

}  // namespace qflint::kernels::cuda
