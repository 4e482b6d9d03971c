// A thread takes one output.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/factored.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void factored_forward_kernel(const __grid_constant__ FactoredForward op) {
  const std::size_t columns = op.factors.outputs();
  for_each_index(op.rows * columns, [&](std::size_t i) {
    const float* heads = op.heads + i / columns * op.factors.inputs();
    op.q[i] = factored_value(op.factors, heads, static_cast<int>(i % columns));
  });
}

__global__ void factored_backward_kernel(const __grid_constant__ FactoredBackward op) {
  const std::size_t columns = op.factors.inputs();
  for_each_index(op.rows * columns, [&](std::size_t i) {
    const float* q_grad = op.q_grad + i / columns * op.factors.outputs();
    op.heads_grad[i] = factored_grad(op.factors, q_grad, static_cast<int>(i % columns));
  });
}

}  // namespace

void run(Queue& queue, const FactoredForward& op) {
  const std::size_t rows = op.rows;
  queue.launch(factored_forward_kernel, queue.grid_for(rows * op.factors.outputs()), op);
}

void run(Queue& queue, const FactoredBackward& op) {
  const std::size_t rows = op.rows;
  queue.launch(factored_backward_kernel, queue.grid_for(rows * op.factors.inputs()), op);
}

}  // namespace qflint::kernels::cuda
