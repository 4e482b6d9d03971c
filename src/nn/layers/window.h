// The geometry of a window that slides over an image, as a convolution's and a pool's do.
#pragma once

#include "nn/layers/kind.h"

namespace qflint::layers {

/// The keys `kernel`, `stride`, `padding` and `pad`.
void declare_window(Settings& list, Convolution& settings);

/// Refuses a window that does not fit. It rewrites `settings` in full, with their padding explicit,
/// so that two layers which compute the same are described alike.
kernels::ConvolutionShape fit_window(Convolution& settings, const ValueShape& input);

inline ValueShape output_of(const kernels::ConvolutionShape& shape) {
  return {.image = true,
          .height = shape.output_height,
          .width = shape.output_width,
          .channels = shape.filters};
}

}  // namespace qflint::layers
