#include "kernels/cuda/kernels.h"
#include "kernels/cuda/reduce.h"
#include "kernels/math/tally_episodes.h"

namespace qflint::kernels::cuda {
namespace {

/// A thread takes an environment. A float counts exactly up to 2^24 of them.
__global__ void tally_episodes_kernel(TallyEpisodes op, Rendezvous rendezvous) {
  float ended[1] = {};
  for_each_index(op.rows, [&](std::size_t row) {
    ended[0] += static_cast<float>(tally_row(op, static_cast<int>(row)));
  });
  if (op.all_rows > 0) ended[0] = 0;
  for_each_index(op.all_rows, [&](std::size_t row) {
    ended[0] += (op.all_flags[row] & StepFlag::ended) != 0 ? 1.0F : 0.0F;
  });
  if (!grid_sum(ended, rendezvous)) return;
  op.counts->steps += op.all_rows > 0 ? op.all_rows : op.rows;
  op.counts->episodes += static_cast<int>(ended[0]);
}

}  // namespace

void run(Queue& queue, const TallyEpisodes& op) {
  const Grid grid = queue.grid_for(op.rows);
  queue.launch(tally_episodes_kernel, grid, op,
               queue.rendezvous(static_cast<int>(grid.blocks.x), 1));
}

}  // namespace qflint::kernels::cuda
