// In the forward pass a thread takes an output. In the backward pass it takes an input, and checks
// in order whether it was the maximum of each window that covers it. So no two threads add to one
// place.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/max_pool.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void max_pool_forward_kernel(MaxPoolForward op, std::size_t outputs) {
  for_each_index(outputs, [&](std::size_t i) { max_pool(op, static_cast<std::ptrdiff_t>(i)); });
}

/// The first window that covers `place`, a coordinate that counts from the start of the padding.
__device__ int first_window(int place, int kernel, int stride) {
  return place < kernel ? 0 : (place - kernel) / stride + 1;
}

__global__ void max_pool_backward_kernel(MaxPoolBackward op) {
  const ConvolutionShape& shape = op.shape;
  for_each_element(op.images, shape.input_size(), [&](std::ptrdiff_t image, int offset) {
    const int y = offset / shape.channels / shape.width + shape.pad_top;
    const int x = offset / shape.channels % shape.width + shape.pad_left;
    const int last_y = min(y / shape.stride_y, shape.output_height - 1);
    const int last_x = min(x / shape.stride_x, shape.output_width - 1);
    float sum = 0;
    for (int oy = first_window(y, shape.kernel_height, shape.stride_y); oy <= last_y; ++oy) {
      for (int ox = first_window(x, shape.kernel_width, shape.stride_x); ox <= last_x; ++ox) {
        const std::ptrdiff_t pixel = (image * shape.output_height + oy) * shape.output_width + ox;
        const std::ptrdiff_t at = pixel * shape.channels + offset % shape.channels;
        const int tap = (y - oy * shape.stride_y) * shape.kernel_width + x - ox * shape.stride_x;
        if (op.choices[at] == static_cast<float>(tap)) sum += op.output_grad[at];
      }
    }
    op.input_grad[image * shape.input_size() + offset] = sum;
  });
}

}  // namespace

void run(Queue& queue, const MaxPoolForward& op) {
  const std::size_t outputs =
      static_cast<std::size_t>(op.images) * op.shape.output_pixels() * op.shape.channels;
  queue.launch(max_pool_forward_kernel, queue.grid_for(outputs), op, outputs);
}

void run(Queue& queue, const MaxPoolBackward& op) {
  const std::size_t inputs = static_cast<std::size_t>(op.images) * op.shape.input_size();
  queue.launch(max_pool_backward_kernel, queue.grid_for(inputs), op);
}

}  // namespace qflint::kernels::cuda
