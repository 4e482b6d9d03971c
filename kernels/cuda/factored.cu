// A thread takes one output.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/factored.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void factored_forward_kernel(const __grid_constant__ FactoredForward op) {
  const int columns = op.factors.outputs();
  for_each_index(static_cast<std::size_t>(op.rows) * columns * op.atoms, [&](std::size_t i) {
    op.q[i] = factored_value(op, {static_cast<std::ptrdiff_t>(i), columns, op.atoms});
  });
}

__global__ void factored_backward_kernel(const __grid_constant__ FactoredBackward op) {
  const int columns = op.factors.inputs();
  for_each_index(static_cast<std::size_t>(op.rows) * columns * op.atoms, [&](std::size_t i) {
    op.heads_grad[i] = factored_grad(op, {static_cast<std::ptrdiff_t>(i), columns, op.atoms});
  });
}

}  // namespace

void run(Queue& queue, const FactoredForward& op) {
  const std::size_t rows = op.rows;
  queue.launch(factored_forward_kernel, queue.grid_for(rows * op.factors.outputs() * op.atoms), op);
}

void run(Queue& queue, const FactoredBackward& op) {
  const std::size_t rows = op.rows;
  queue.launch(factored_backward_kernel, queue.grid_for(rows * op.factors.inputs() * op.atoms), op);
}

}  // namespace qflint::kernels::cuda
