#include "kernels/cuda/kernels.h"
#include "kernels/cuda/reduce.h"
#include "kernels/math/ppo_loss.h"

namespace qflint::kernels::cuda {
namespace {

/// A thread takes a row.
__global__ void ppo_loss_kernel(const __grid_constant__ PpoLoss op, Rendezvous rendezvous) {
  const AdvantageScale scale(op.moments);
  float totals[PpoTotal::count] = {};
  for_each_index(op.rows,
                 [&](std::size_t row) { ppo_row(op, scale, static_cast<int>(row), totals); });
  if (grid_sum(totals, rendezvous)) report_totals(op, totals);
}

/// A block takes a column.
__global__ void log_std_grad_kernel(const __grid_constant__ PpoLoss op) {
  float sum = 0;
  for (int row = thread_index(); row < op.rows; row += thread_count()) {
    sum += log_std_term(op, row, block_index());
  }
  sum = block_reduce(sum, Sum());
  if (thread_index() == 0) op.log_std_grad[block_index()] = sum - op.entropy_weight;
}

}  // namespace

void run(Queue& queue, const PpoLoss& op) {
  const Grid grid = queue.grid_for(op.rows);
  queue.launch(ppo_loss_kernel, grid, op,
               queue.rendezvous(PpoTotal::count * static_cast<int>(grid.blocks.x), 1));
  if (op.head.log_std == nullptr) return;
  queue.launch(log_std_grad_kernel, {.blocks = op.head.width, .threads = block_size_for(op.rows)},
               op);
}

}  // namespace qflint::kernels::cuda
