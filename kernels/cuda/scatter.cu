#include "kernels/cuda/copy.h"
#include "kernels/cuda/kernels.h"

namespace qflint::kernels::cuda {
namespace {

/// A block takes a write.
__global__ void scatter_kernel(Scatter op) {
  const Write write = op.writes[block_index()];
  block_copy(write.destination, op.payload + write.offset, write.bytes);
}

}  // namespace

void run(Queue& queue, const Scatter& op) {
  // Most writes are a few bytes, and a few are whole frames.
  queue.launch(scatter_kernel, {.blocks = op.count, .threads = 4 * warp_size}, op);
}

}  // namespace qflint::kernels::cuda
