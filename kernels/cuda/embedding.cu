#include "kernels/cuda/kernels.h"
#include "kernels/cuda/reduce.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void embedding_forward_kernel(EmbeddingForward op) {
  for_each_index(op.sentences.positions() * op.width, [&](std::size_t i) {
    const std::size_t word = op.sentences.tokens[i / op.width];
    if (word != padding_token) op.output[i] = op.table[word * op.width + i % op.width];
  });
}

/// Scattering would take atomics, whose order varies. So a warp owns one element of the gradient,
/// and looks through all the tokens for its word.
__global__ void embedding_backward_kernel(EmbeddingBackward op, std::size_t threads) {
  for_each_index(threads, [&](std::size_t thread) {
    const std::size_t element = thread / warp_size;
    const auto word = static_cast<int>(element / op.width);
    const float* column = op.output_grad + element % op.width;
    const int lane = thread_index() % warp_size;
    float sum = 0;
    for (std::ptrdiff_t at = lane; at < op.sentences.positions(); at += warp_size) {
      if (op.sentences.tokens[at] == word && word != padding_token) sum += column[at * op.width];
    }
    sum = warp_reduce(sum, Sum());
    if (lane == 0) op.table_gradient[element] = sum;
  });
}

}  // namespace

void run(Queue& queue, const EmbeddingForward& op) {
  queue.launch(embedding_forward_kernel, queue.grid_for(op.sentences.positions() * op.width), op);
}

void run(Queue& queue, const EmbeddingBackward& op) {
  const std::size_t threads = std::size_t{warp_size} * op.words * op.width;
  queue.launch(embedding_backward_kernel, queue.grid_for(threads), op, threads);
}

}  // namespace qflint::kernels::cuda
