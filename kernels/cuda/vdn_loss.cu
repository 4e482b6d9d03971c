// A thread takes one step of one team of agents.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/loss_statistics.h"
#include "kernels/math/vdn_loss.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void vdn_loss_kernel(const __grid_constant__ VdnLoss op, Rendezvous rendezvous) {
  float totals[total_count] = {};
  for_each_index(op.teams(), [&](std::size_t team) {
    const RowLoss own = vdn_team_loss(op, static_cast<int>(team));
    totals[total_loss] += own.loss;
    totals[total_q] += own.q;
    totals[total_error] += own.td_error;
  });
  report(totals, op.teams(), op.statistics, rendezvous);
}

}  // namespace

void run(Queue& queue, const VdnLoss& op) {
  const Grid grid = queue.grid_for(op.teams());
  queue.launch(vdn_loss_kernel, grid, op,
               queue.rendezvous(total_count * static_cast<int>(grid.blocks.x), 1));
}

}  // namespace qflint::kernels::cuda
