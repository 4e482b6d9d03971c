// A thread takes a row, for all the critics.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/loss_statistics.h"
#include "kernels/math/critic_loss.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void critic_loss_kernel(CriticLoss op, Rendezvous rendezvous) {
  const CriticTargets targets(op);
  float totals[total_count] = {};
  for_each_index(op.rows, [&](std::size_t row) {
    const RowLoss one = critic_row_loss(op, static_cast<int>(row), targets);
    totals[total_loss] += one.loss;
    totals[total_q] += one.q;
    totals[total_error] += one.td_error;
  });
  report(totals, op.rows, op.statistics, rendezvous);
}

}  // namespace

void run(Queue& queue, const CriticLoss& op) {
  const Grid grid = queue.grid_for(op.rows);
  queue.launch(critic_loss_kernel, grid, op,
               queue.rendezvous(total_count * static_cast<int>(grid.blocks.x), 1));
}

}  // namespace qflint::kernels::cuda
