#include "kernels/cuda/count_draw.h"
#include "kernels/cuda/kernels.h"
#include "kernels/math/policy_head.h"

namespace qflint::kernels::cuda {
namespace {

/// A thread takes an environment.
__global__ void sample_choices_kernel(const __grid_constant__ SamplePolicy op,
                                      Rendezvous rendezvous) {
  const ExplorationDraw draw(op.exploring);
  for_each_index(op.rows, [&](std::size_t row) { sample_choice(op, draw, static_cast<int>(row)); });
  count_draw(op.exploring, draw, rendezvous);
}

/// A thread takes one dimension of a continuous action.
__global__ void sample_values_kernel(const __grid_constant__ SamplePolicy op,
                                     Rendezvous rendezvous) {
  const ExplorationDraw draw(op.exploring);
  for_each_element(op.rows, op.head.width,
                   [&](int row, int column) { sample_value(op, draw, row, column); });
  count_draw(op.exploring, draw, rendezvous);
}

__global__ void log_probabilities_kernel(const __grid_constant__ LogProbabilities op) {
  for_each_index(op.rows, [&](std::size_t row) {
    op.log_probabilities[row] =
        RowPolicy(op.head, op.taken, static_cast<int>(row)).forward().log_probability;
  });
}

}  // namespace

void run(Queue& queue, const SamplePolicy& op) {
  const bool real = op.head.log_std != nullptr;
  queue.launch(real ? sample_values_kernel : sample_choices_kernel,
               queue.grid_for(static_cast<std::size_t>(op.rows) * (real ? op.head.width : 1)), op,
               queue.rendezvous(0, 1));
}

void run(Queue& queue, const LogProbabilities& op) {
  queue.launch(log_probabilities_kernel, queue.grid_for(op.rows), op);
}

}  // namespace qflint::kernels::cuda
