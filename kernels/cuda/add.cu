#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/activation.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void add_kernel(Add op) {
  for_each_element(op.rows, op.columns, [&](int row, int column) {
    op.output.row(row)[column] =
        activate(op.activation, op.a.row(row)[column] + op.b.row(row)[column]);
  });
}

}  // namespace

void run(Queue& queue, const Add& op) {
  queue.launch(add_kernel, queue.grid_for(static_cast<std::size_t>(op.rows) * op.columns), op);
}

}  // namespace qflint::kernels::cuda
