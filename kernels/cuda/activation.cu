#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/activation.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void activation_forward_kernel(ActivationForward op) {
  for_each_element(op.rows, op.columns, [&](int row, int column) {
    op.output.row(row)[column] = activate_any(op.activation, op.input.row(row)[column]);
  });
}

__global__ void activation_backward_kernel(ActivationBackward op) {
  for_each_element(op.rows, op.columns, [&](int row, int column) {
    const float grad =
        back_through_any(op.activation, op.saved.row(row)[column], op.output_grad.row(row)[column]);
    float& below = op.input_grad.row(row)[column];
    below = op.accumulate ? below + grad : grad;
  });
}

}  // namespace

void run(Queue& queue, const ActivationForward& op) {
  queue.launch(activation_forward_kernel,
               queue.grid_for(static_cast<std::size_t>(op.rows) * op.columns), op);
}

void run(Queue& queue, const ActivationBackward& op) {
  queue.launch(activation_backward_kernel,
               queue.grid_for(static_cast<std::size_t>(op.rows) * op.columns), op);
}

}  // namespace qflint::kernels::cuda
