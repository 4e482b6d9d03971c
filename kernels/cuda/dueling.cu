// A warp takes a row.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/reduce.h"

namespace qflint::kernels::cuda {
namespace {

constexpr int rows_per_block = block_size / warp_size;

__device__ std::ptrdiff_t warp_row() {
  return std::ptrdiff_t{block_index()} * rows_per_block + thread_index() / warp_size;
}

/// Writes shift + values - their mean, and returns their sum.
__device__ float centre(const float* values, int count, float shift, float* centred) {
  const int lane = thread_index() % warp_size;
  float sum = 0;
  for (int i = lane; i < count; i += warp_size) sum += values[i];
  sum = warp_reduce(sum, Sum());
  const float mean = sum / static_cast<float>(count);
  for (int i = lane; i < count; i += warp_size) centred[i] = shift + (values[i] - mean);
  return sum;
}

__global__ void dueling_forward_kernel(DuelingForward op) {
  const std::ptrdiff_t row = warp_row();
  if (row >= op.rows) return;
  const float* streams = op.streams + row * (1 + op.actions);
  centre(streams + 1, op.actions, streams[0], op.q + row * op.actions);
}

__global__ void dueling_backward_kernel(DuelingBackward op) {
  const std::ptrdiff_t row = warp_row();
  if (row >= op.rows) return;
  float* streams_grad = op.streams_grad + row * (1 + op.actions);
  const float sum = centre(op.q_grad + row * op.actions, op.actions, 0, streams_grad + 1);
  if (thread_index() % warp_size == 0) streams_grad[0] = sum;
}

}  // namespace

void run(Queue& queue, const DuelingForward& op) {
  queue.launch(dueling_forward_kernel, {.blocks = divide_up(op.rows, rows_per_block)}, op);
}

void run(Queue& queue, const DuelingBackward& op) {
  queue.launch(dueling_backward_kernel, {.blocks = divide_up(op.rows, rows_per_block)}, op);
}

}  // namespace qflint::kernels::cuda
