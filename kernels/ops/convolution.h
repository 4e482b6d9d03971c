// One 2-D convolution, as in deep learning (the kernel is not flipped), with zero padding:
//
//   z[n][oy][ox][f] = b[f] + sum over ky, kx, d of W[ky][kx][d][f] * x[n](iy, ix, d)
//   iy = oy * stride_y + ky - pad_top        ix = ox * stride_x + kx - pad_left
//
// That is a dense layer whose rows are the output pixels and whose inputs are the taps (ky, kx, d).
#pragma once

#include <algorithm>

#include "kernels/math/host_device.h"
#include "qflint/settings.hpp"
#include "qflint/space.hpp"

namespace qflint::kernels {

/// An input is [planes][height][width][channels], and depth d = plane * channels + channel. So
/// stacked frames, channels-last (one plane) and channels-first (one channel) are all read in
/// place.
struct ConvolutionShape {
  int planes, height, width, channels;
  int filters;
  int kernel_height, kernel_width;
  int stride_y, stride_x;
  int pad_top, pad_left;
  int output_height, output_width;  ///< These imply the padding at the bottom and the right.

  [[nodiscard]] QFLINT_HOST_DEVICE int depth() const { return planes * channels; }
  [[nodiscard]] QFLINT_HOST_DEVICE int taps() const {
    return kernel_height * kernel_width * depth();
  }
  [[nodiscard]] QFLINT_HOST_DEVICE int input_size() const { return height * width * depth(); }
  [[nodiscard]] QFLINT_HOST_DEVICE int output_pixels() const {
    return output_height * output_width;
  }

  /// The same convolution, for an input that has been padded explicitly.
  [[nodiscard]] ConvolutionShape with_padding() const {
    ConvolutionShape padded = *this;
    padded.height = std::max(pad_top + height, (output_height - 1) * stride_y + kernel_height);
    padded.width = std::max(pad_left + width, (output_width - 1) * stride_x + kernel_width);
    padded.pad_top = padded.pad_left = 0;
    return padded;
  }

  /// The index of x(y, x, d) within one image.
  [[nodiscard]] QFLINT_HOST_DEVICE int offset(int y, int x, int d) const {
    return ((d / channels * height + y) * width + x) * channels + d % channels;
  }
};

struct ConvolutionLayer {
  ConvolutionShape shape;
  Activation activation;
  const void* input;  ///< [images][input_size]; bytes count as byte / 255.
  ElementType input_type;
  const float* weights;              ///< [kernel_height][kernel_width][depth][filters]
  const float* bias;                 ///< [filters]
  float* output;                     ///< [images][output_height][output_width][filters]: y = f(z)
  float* grad = nullptr;             ///< Like `output`: dL/dz
  float* weight_gradient = nullptr;  ///< Overwritten, not added to.
  float* bias_gradient = nullptr;
};

/// Writes `output`.
struct ConvolutionForward {
  static constexpr const char* name = "convolution_forward";

  ConvolutionLayer layer;
  int images;
};

/// From `grad`, writes the weight and bias gradients.
struct ConvolutionBackward {
  static constexpr const char* name = "convolution_backward";

  ConvolutionLayer layer;
  int images;
  /// Optional, with the layout of the input, which must then be floats: dL/dz of the layer that
  /// produced the input, whose activation is `input_activation`.
  float* input_grad = nullptr;
  Activation input_activation = Activation::identity;
};

}  // namespace qflint::kernels
