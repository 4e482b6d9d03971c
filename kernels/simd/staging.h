// Copies of images in the form that the convolutions read: floats, with explicit padding.
#pragma once

#include "kernels/ops/convolution.h"

namespace qflint::kernels::simd {

/// The shape of the same convolution on the copy. Four stacked grey frames become four channels
/// there, so that the taps of a kernel's row lie side by side.
ConvolutionShape staged_shape(const ConvolutionShape& shape, ElementType type);

/// Converts between images, with the layout `shape`, and their copy, with the layout `staged`.
struct Staging {
  ConvolutionShape shape;
  ConvolutionShape staged;

  [[nodiscard]] bool has_padding() const { return staged.input_size() != shape.input_size(); }

  /// Returns `count` images, starting at `first`, in the staged layout: in `copy`, or in place if
  /// they need no change.
  const float* stage(const void* images, ElementType type, int first, int count, float* copy) const;

  /// For the backward pass: zeroes a copy in which to accumulate grads.
  void blank(int count, float* copy) const;

  /// Writes a copy to `images` without its padding, applying f. If `y` is given, with the layout of
  /// `images`, the values are grads, and are backpropagated through the f whose output was `y`.
  void unstage(const float* copy, int count, Activation f, const float* y, float* images) const;
};

}  // namespace qflint::kernels::simd
