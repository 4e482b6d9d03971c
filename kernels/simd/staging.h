// Copies of pictures in the form that the convolutions read: floats, with their padding made real.
#pragma once

#include "kernels/ops/convolution.h"

namespace qflint::kernels::simd {

/// The same convolution on the copy. Four stacked grey frames become four channels there, so that
/// the taps of a kernel's row lie side by side.
ConvolutionShape staged_shape(const ConvolutionShape& shape, ElementType type);

/// Between some pictures and their copy, of which `staged` gives the layout.
struct Staging {
  ConvolutionShape shape;
  ConvolutionShape staged;

  [[nodiscard]] bool has_padding() const { return staged.input_size() != shape.input_size(); }

  /// Makes `count` of the pictures readable from `first` on, and says where: in `copy`, or in place
  /// if they need no change.
  const float* stage(const void* pictures, ElementType type, int first, int count,
                     float* copy) const;

  /// For sums that go the other way: zeroes a copy to add into.
  void blank(int count, float* copy) const;

  /// Takes the insides of a copy to `pictures`, through f. With `y`, which is like `pictures`, they
  /// are gradients, and go back through the f that gave it.
  void unstage(const float* copy, int count, Activation f, const float* y, float* pictures) const;
};

}  // namespace qflint::kernels::simd
