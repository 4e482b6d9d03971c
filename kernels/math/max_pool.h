#pragma once

#include <cmath>
#include <cstddef>

#include "kernels/ops/max_pool.h"

namespace qflint::kernels {

/// The part of an output pixel's window that is inside the image.
struct PoolWindow {
  QFLINT_HOST_DEVICE PoolWindow(const ConvolutionShape& shape, int pixel)
      : y(pixel / shape.output_width * shape.stride_y - shape.pad_top),
        x(pixel % shape.output_width * shape.stride_x - shape.pad_left),
        top(y < 0 ? -y : 0),
        left(x < 0 ? -x : 0),
        bottom(shape.height - y < shape.kernel_height ? shape.height - y : shape.kernel_height),
        right(shape.width - x < shape.kernel_width ? shape.width - x : shape.kernel_width) {}

  /// The index of a tap's first channel within one image.
  [[nodiscard]] QFLINT_HOST_DEVICE int offset(const ConvolutionShape& shape, int ky, int kx) const {
    return ((y + ky) * shape.width + x + kx) * shape.channels;
  }

  int y, x;                      ///< The unclipped window's corner, which may be in the padding.
  int top, left, bottom, right;  ///< The range of ky and kx.
};

/// Computes the output element at a flat index.
QFLINT_HOST_DEVICE void max_pool(const MaxPoolForward& op, std::ptrdiff_t index) {
  const ConvolutionShape& shape = op.shape;
  const std::ptrdiff_t pixel = index / shape.channels;
  const PoolWindow window(shape, static_cast<int>(pixel % shape.output_pixels()));
  const float* x =
      op.input + pixel / shape.output_pixels() * shape.input_size() + index % shape.channels;
  float best = x[window.offset(shape, window.top, window.left)];
  int choice = window.top * shape.kernel_width + window.left;
  for (int ky = window.top; ky < window.bottom; ++ky) {
    for (int kx = window.left; kx < window.right; ++kx) {
      const float value = x[window.offset(shape, ky, kx)];
      if (value <= best || std::isnan(best)) continue;
      best = value;
      choice = ky * shape.kernel_width + kx;
    }
  }
  op.output[index] = best;
  if (op.choices != nullptr) op.choices[index] = static_cast<float>(choice);
}

}  // namespace qflint::kernels
