// The grid's x is the row, and its y the frame.
#include <algorithm>

#include "kernels/cuda/copy.h"
#include "kernels/cuda/kernels.h"
#include "kernels/math/unpack.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void unpack_kernel(Unpack op) {
  const std::ptrdiff_t row = block_index();
  const std::ptrdiff_t frame = blockIdx.y;
  const std::byte* from = op.frames + row * op.row_stride + frame * op.frame_stride;
  std::byte* to = op.output + row * op.output_stride + frame * op.frame_bytes();
  if (op.max_shift == 0) return block_copy(to, from, op.frame_bytes());

  const Shift shift = shift_of(op, block_index());
  for (int i = thread_index(); i < op.frame_bytes(); i += thread_count()) {
    const int line = i / op.line_bytes();
    const int along = i % op.line_bytes();
    const int y = line - line % op.height + inside(line % op.height + shift.down, op.height);
    const int x = inside(along / op.pixel_bytes + shift.across, op.width);
    to[i] = from[(y * op.width + x) * op.pixel_bytes + along % op.pixel_bytes];
  }
}

}  // namespace

void run(Queue& queue, const Unpack& op) {
  const int warps = std::min(divide_up(op.frame_bytes(), 16 * warp_size), 16);
  queue.launch(unpack_kernel, {.blocks = dim3(op.rows, op.stack), .threads = warps * warp_size},
               op);
}

}  // namespace qflint::kernels::cuda
