#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void embedding_forward_kernel(EmbeddingForward op) {
  for_each_index(op.sentences.positions() * op.width, [&](std::size_t i) {
    const std::size_t word = op.sentences.tokens[i / op.width];
    if (word != padding_token) op.output[i] = op.table[word * op.width + i % op.width];
  });
}

__global__ void clear_table_kernel(float* table, std::size_t size) {
  for_each_index(size, [&](std::size_t i) { table[i] = 0; });
}

/// A scatter would need atomics, whose order varies. So a warp takes one position, and if that is
/// its token's first occurrence, it sums the grads of all the occurrences in order. The lanes
/// compare 32 tokens at a time, and then take a column each. The grid's y selects 32 columns.
__global__ void embedding_backward_kernel(EmbeddingBackward op) {
  const std::ptrdiff_t count = op.sentences.positions();
  const std::ptrdiff_t own =
      (std::ptrdiff_t{block_index()} * block_size + thread_index()) / warp_size;
  const int word = own < count ? op.sentences.tokens[own] : padding_token;
  if (word == padding_token) return;

  const int lane = thread_index() % warp_size;
  const int column = static_cast<int>(blockIdx.y) * warp_size + lane;
  float sum = 0;
  for (std::ptrdiff_t first = 0; first < count; first += warp_size) {
    const bool same = first + lane < count && op.sentences.tokens[first + lane] == word;
    for (unsigned left = __ballot_sync(0xFFFFFFFF, same); left != 0; left &= left - 1) {
      const std::ptrdiff_t at = first + __ffs(static_cast<int>(left)) - 1;
      if (at < own) return;
      if (column < op.width) sum += op.output_grad[at * op.width + column];
    }
  }
  if (column < op.width) op.table_gradient[std::ptrdiff_t{word} * op.width + column] = sum;
}

}  // namespace

void run(Queue& queue, const EmbeddingForward& op) {
  queue.launch(embedding_forward_kernel, queue.grid_for(op.sentences.positions() * op.width), op);
}

void run(Queue& queue, const EmbeddingBackward& op) {
  const std::size_t size = static_cast<std::size_t>(op.words) * op.width;
  queue.launch(clear_table_kernel, queue.grid_for(size), op.table_gradient, size);
  const auto blocks =
      static_cast<unsigned>(divide_up(op.sentences.positions(), block_size / warp_size));
  queue.launch(embedding_backward_kernel, {.blocks = dim3(blocks, divide_up(op.width, warp_size))},
               op);
}

}  // namespace qflint::kernels::cuda
