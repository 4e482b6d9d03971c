// Convolutions as matmuls with an implicit im2col: one launch forward, and one backward.
//
// The input's grad is itself a convolution. Cut the padded input into cells of stride_y x stride_x
// pixels. Every cell is reached in the same way by the few output pixels at and before its own
// position, so it is one output pixel of a stride-1 convolution over `grad`, whose filters are the
// cell's (y, x, d). Summing over every tap instead would multiply by zero in all but 1 / stride^2.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/patches.h"
#include "kernels/cuda/tensor_matmul.h"
#include "qflint/error.hpp"

namespace qflint::kernels::cuda {
namespace {

/// A matmul's indices are ints, and run a little past its size, so the limit leaves a margin.
int count_pixels(int images, const ConvolutionShape& shape) {
  const std::int64_t pixels = std::int64_t{images} * shape.output_pixels();
  if (pixels > 1 << 30) {
    throw InputError("a convolution on a GPU takes at most 2^30 pixels at once: lower batch_size");
  }
  return static_cast<int>(pixels);
}

/// The convolution from `grad` to cells.
ConvolutionShape cell_shape(const ConvolutionShape& shape) {
  const int reach_y = divide_up(shape.kernel_height, shape.stride_y);
  const int reach_x = divide_up(shape.kernel_width, shape.stride_x);
  return {.planes = 1,
          .height = shape.output_height,
          .width = shape.output_width,
          .channels = shape.filters,
          .filters = shape.stride_y * shape.stride_x * shape.depth(),
          .kernel_height = reach_y,
          .kernel_width = reach_x,
          .stride_y = 1,
          .stride_x = 1,
          .pad_top = reach_y - 1,
          .pad_left = reach_x - 1,
          .output_height = divide_up(shape.pad_top + shape.height, shape.stride_y),
          .output_width = divide_up(shape.pad_left + shape.width, shape.stride_x)};
}

/// Puts a cell's sums back in the input's layout, and drops those in the padding.
struct StoreCells {
  StoreGrad store;  ///< A row is an image.
  ConvolutionShape shape;
  PixelOrder cells;
  BoxOrder within_cell;

  __device__ void operator()(int row, int column, float sum) const {
    const auto cell = cells[row];
    const auto within = within_cell[column];
    const int y = cell.y * shape.stride_y + within.y - shape.pad_top;
    const int x = cell.x * shape.stride_x + within.x - shape.pad_left;
    if (y < 0 || y >= shape.height || x < 0 || x >= shape.width) return;
    store(cell.image, shape.offset(y, x, within.d), sum);
  }
};

/// patches W
template <class Element>
auto output(const ConvolutionForward& op) {
  const ConvolutionLayer& layer = op.layer;
  const ConvolutionShape& shape = layer.shape;
  return Matmul{MatmulSize{count_pixels(op.images, shape), shape.filters, shape.taps()},
                Patches<Element>(layer.input, shape), Columns{layer.weights, shape.filters},
                StoreOutput{{layer.output, shape.filters}, layer.bias, layer.activation}};
}

/// (patches, 1)^T grad
template <class Element>
auto gradients(const ConvolutionBackward& op) {
  const ConvolutionLayer& layer = op.layer;
  const ConvolutionShape& shape = layer.shape;
  return Matmul{
      MatmulSize{shape.taps() + 1, shape.filters, count_pixels(op.images, shape)},
      WithOnes<PatchColumns<Element>>{{{layer.input, shape}}, shape.taps()},
      Columns{layer.grad, shape.filters},
      StoreGradients{{layer.weight_gradient, shape.filters}, layer.bias_gradient, shape.taps()}};
}

auto input_grad(const ConvolutionBackward& op) {
  const ConvolutionLayer& layer = op.layer;
  const ConvolutionShape& shape = layer.shape;
  const ConvolutionShape cells = cell_shape(shape);
  const BoxOrder within_cell(shape.stride_x, shape.depth());
  const int rows = op.input_grad != nullptr ? count_pixels(op.images, cells) : 0;
  return Matmul{MatmulSize{rows, cells.filters, cells.taps()}, Patches<float>(layer.grad, cells),
                CellFilters{layer.weights, shape, cells.kernel_height - 1, cells.kernel_width - 1,
                            within_cell, BoxOrder(cells.kernel_width, shape.filters)},
                StoreCells{store_input_grad(op), shape, PixelOrder(cells), within_cell}};
}

}  // namespace

void run(Queue& queue, const ConvolutionForward& op) {
  if (op.layer.input_type == ElementType::float32) {
    multiply_in_precision(queue, output<float>(op));
  } else {
    multiply_in_precision(queue, output<std::uint8_t>(op));
  }
}

void run(Queue& queue, const ConvolutionBackward& op) {
  if (op.layer.input_type == ElementType::float32) {
    multiply_in_precision(queue, gradients<float>(op), input_grad(op));
  } else {
    multiply_in_precision(queue, gradients<std::uint8_t>(op));
  }
}

}  // namespace qflint::kernels::cuda
