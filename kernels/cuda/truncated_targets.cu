// A thread takes one quantile, and finds its place in the sorted row by counting those before it.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/truncated_targets.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void truncated_targets_kernel(TruncatedTargets op) {
  const float temperature = expf(*op.log_temperature);
  for_each_element(op.rows, op.pooled, [&](int row, int i) {
    const float* pooled = op.next + std::ptrdiff_t{row} * op.pooled;
    const std::int32_t key = sorting_key(pooled[i]);
    int rank = 0;
    for (int j = 0; j < op.pooled; ++j) {
      const std::int32_t other = sorting_key(pooled[j]);
      rank += other < key || (other == key && j < i) ? 1 : 0;
    }
    if (rank >= op.kept) return;
    op.targets[std::ptrdiff_t{row} * op.kept + rank] =
        truncated_target(op, row, temperature, pooled[i]);
  });
}

}  // namespace

void run(Queue& queue, const TruncatedTargets& op) {
  const std::size_t rows = op.rows;
  queue.launch(truncated_targets_kernel, queue.grid_for(rows * op.pooled), op);
}

}  // namespace qflint::kernels::cuda
