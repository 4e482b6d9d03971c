#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/rescale.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void rescale_forward_kernel(RescaleForward op) {
  for_each_index(op.rows * op.width, [&](std::size_t i) {
    op.output[i] = rescale(op.rescaling, static_cast<int>(i % op.width), op.input[i]);
  });
}

__global__ void rescale_backward_kernel(RescaleBackward op) {
  for_each_index(op.rows * op.width, [&](std::size_t i) {
    op.input_grad[i] =
        back_through(op.rescaling, static_cast<int>(i % op.width), op.output[i], op.grad[i]);
  });
}

}  // namespace

void run(Queue& queue, const RescaleForward& op) {
  queue.launch(rescale_forward_kernel, queue.grid_for(op.rows * op.width), op);
}

void run(Queue& queue, const RescaleBackward& op) {
  queue.launch(rescale_backward_kernel, queue.grid_for(op.rows * op.width), op);
}

}  // namespace qflint::kernels::cuda
