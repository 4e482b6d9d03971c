// Extracts one part of an observation from a gathered batch, whose frames hold all the parts side
// by side, and makes that part's frame stack contiguous.
//
// It also applies a random shift to an image (Kostrikov et al., 2020), which equals replicate
// padding followed by a random crop. All the frames and planes of a row move together.
//
//   output(y, x) = frame(clamp(y + dy), clamp(x + dx))        |dy|, |dx| <= max_shift
#pragma once

#include <cstddef>

#include "kernels/math/philox.h"

namespace qflint::kernels {

/// A frame of the part is [planes][height][width] pixels. A part that is not an image is one pixel.
struct Unpack {
  static constexpr const char* name = "unpack";

  int rows;
  int stack;
  int planes, height, width, pixel_bytes;

  const std::byte* frames;  ///< The start of the part in the first row's first frame.
  int frame_stride;         ///< The three strides are in bytes.
  int row_stride;
  std::byte* output;  ///< [rows][stack][the part's frame]
  int output_stride;

  int max_shift = 0;
  Draw draw = {};
  int first_draw = 0;  ///< A row's shift is element first_draw + row of the draw.

  [[nodiscard]] QFLINT_HOST_DEVICE int line_bytes() const { return width * pixel_bytes; }
  [[nodiscard]] QFLINT_HOST_DEVICE int frame_bytes() const {
    return planes * height * line_bytes();
  }
};

}  // namespace qflint::kernels
