// Max pooling, channel by channel. Padding is never chosen, and no window is all padding. Ties go
// to the first value in row-major order, and a NaN wins over any number.
//
//   forward    y[oy][ox][c] = max over ky, kx of x[iy][ix][c]        as in convolution.h
//   backward   dx = the sum of dy over the windows that chose x
#pragma once

#include "kernels/ops/convolution.h"

namespace qflint::kernels {

/// `shape` has one plane, and as many filters as channels.
struct MaxPoolForward {
  static constexpr const char* name = "max_pool_forward";

  ConvolutionShape shape;
  int images;
  const float* input;  ///< [images][height][width][channels]
  float* output;       ///< [images][output_height][output_width][channels]
  float* choices;      ///< Like `output`, optional: the argmax ky * kernel_width + kx, as a float.
};

struct MaxPoolBackward {
  static constexpr const char* name = "max_pool_backward";

  ConvolutionShape shape;
  int images;
  const float* choices;
  const float* output_grad;
  float* input_grad;  ///< Overwritten.
};

}  // namespace qflint::kernels
