// Neighbouring threads write neighbouring addresses. What they read was written just before, and
// so is mostly still in the second-level cache.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void rearrange_kernel(Rearrange op) {
  for_each_element(op.rows, op.columns(), [&](int row, int column) {
    op.output.row(row)[column] = op.input.row(row)[op.source(column)];
  });
}

}  // namespace

void run(Queue& queue, const Rearrange& op) {
  queue.launch(rearrange_kernel, queue.grid_for(static_cast<std::size_t>(op.rows) * op.columns()),
               op);
}

}  // namespace qflint::kernels::cuda
