#include "kernels/cuda/kernels.h"
#include "kernels/cuda/reduce.h"
#include "kernels/math/cloning.h"

namespace qflint::kernels::cuda {
namespace {

/// A thread takes a row.
__global__ void clone_choices_kernel(DiscreteCloningLoss op) {
  for_each_index(op.rows, [&](std::size_t row) { clone_choice(op, static_cast<int>(row)); });
}

/// Every element needs one sum over the whole batch, so a single block computes the sum and then
/// the elements.
__global__ void clone_actions_kernel(ContinuousCloningLoss op) {
  float own = 0;
  for_each_index(op.q_count, [&](std::size_t i) { own += fabsf(op.q[i]); });
  const float magnitudes = block_reduce(own, Sum());
  for_each_element(op.rows, op.size,
                   [&](int row, int column) { clone_action(op, row, column, magnitudes); });
}

}  // namespace

void run(Queue& queue, const DiscreteCloningLoss& op) {
  queue.launch(clone_choices_kernel, queue.grid_for(op.rows), op);
}

void run(Queue& queue, const ContinuousCloningLoss& op) {
  queue.launch(clone_actions_kernel, {}, op);
}

}  // namespace qflint::kernels::cuda
