// A thread takes one column of one sentence.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void mean_pool_forward_kernel(MeanPoolForward op, std::size_t means) {
  for_each_index(means, [&](std::size_t i) {
    const auto row = static_cast<int>(i / op.width);
    const int length = op.sentences.length(row);
    const float* column = op.input + i % op.width;
    float sum = 0;
    for (int t = 0; t < length; ++t) sum += column[op.sentences.position(row, t) * op.width];
    op.output[i] = sum / static_cast<float>(max(length, 1));
  });
}

__global__ void mean_pool_backward_kernel(MeanPoolBackward op, std::size_t means) {
  for_each_index(means, [&](std::size_t i) {
    const auto row = static_cast<int>(i / op.width);
    const int length = op.sentences.length(row);
    const float share = op.output_grad[i] / static_cast<float>(max(length, 1));
    float* column = op.input_grad + i % op.width;
    for (int t = 0; t < length; ++t) column[op.sentences.position(row, t) * op.width] = share;
  });
}

}  // namespace

void run(Queue& queue, const MeanPoolForward& op) {
  const std::size_t means = static_cast<std::size_t>(op.sentences.rows) * op.width;
  queue.launch(mean_pool_forward_kernel, queue.grid_for(means), op, means);
}

void run(Queue& queue, const MeanPoolBackward& op) {
  const std::size_t means = static_cast<std::size_t>(op.sentences.rows) * op.width;
  queue.launch(mean_pool_backward_kernel, queue.grid_for(means), op, means);
}

}  // namespace qflint::kernels::cuda
