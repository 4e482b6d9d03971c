// The geometry of a sliding window, shared by convolution and pooling.
#pragma once

#include "nn/layers/kind.h"

namespace qflint::layers {

/// Declares the keys `kernel`, `stride`, `padding` and `pad`.
void declare_window(Settings& list, Convolution& settings);

/// Refuses a window that does not fit. It rewrites `settings` in a canonical form, with explicit
/// padding, so that equivalent layers have equal settings.
kernels::ConvolutionShape fit_window(Convolution& settings, const ValueShape& input);

inline ValueShape output_of(const kernels::ConvolutionShape& shape) {
  return {.image = true,
          .height = shape.output_height,
          .width = shape.output_width,
          .channels = shape.filters};
}

}  // namespace qflint::layers
