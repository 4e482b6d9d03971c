// Copies of images in the form that the convolutions read: floats, with their padding made real.
#pragma once

#include "kernels/ops/convolution.h"

namespace qflint::kernels::simd {

/// The same convolution on the copy. Four stacked grey frames become four channels there, so that
/// the taps of a kernel's row lie side by side.
ConvolutionShape staged_shape(const ConvolutionShape& shape, ElementType type);

/// Between some images and their copy, of which `staged` gives the layout.
struct Staging {
  ConvolutionShape shape;
  ConvolutionShape staged;

  [[nodiscard]] bool has_padding() const { return staged.input_size() != shape.input_size(); }

  /// Makes `count` of the images readable from `first` on, and says where: in `copy`, or in place
  /// if they need no change.
  const float* stage(const void* images, ElementType type, int first, int count, float* copy) const;

  /// For sums that go the other way: zeroes a copy to add into.
  void blank(int count, float* copy) const;

  /// Takes the insides of a copy to `images`, through f. With `y`, which is like `images`, they
  /// are gradients, and go back through the f that gave it.
  void unstage(const float* copy, int count, Activation f, const float* y, float* images) const;
};

}  // namespace qflint::kernels::simd
