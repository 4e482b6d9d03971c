// A fixed affine map, followed by a clamp. It is how an imported network keeps its input scaling,
// its BatchNorm and its clamps:
//
//   y = clamp((x - mean) * scale, low, high)        dL/dx = dL/dy * scale within the limits, else 0
#pragma once

#include <cstddef>

namespace qflint::kernels {

/// Each is [width].
struct Rescaling {
  const float* mean;
  const float* scale;
  const float* low;
  const float* high;
};

/// The arrays are [rows][width].
struct RescaleForward {
  static constexpr const char* name = "rescale_forward";

  std::ptrdiff_t rows;
  int width;
  Rescaling rescaling;
  const float* input;
  float* output;
};

struct RescaleBackward {
  static constexpr const char* name = "rescale_backward";

  std::ptrdiff_t rows;
  int width;
  Rescaling rescaling;
  const float* output;
  const float* grad;
  float* input_grad;
};

}  // namespace qflint::kernels
