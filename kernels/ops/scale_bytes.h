#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/math/activation.h"

namespace qflint::kernels {

/// output = input * scale. The default scale is for a dense network with byte observations;
/// convolutions read bytes directly.
struct ScaleBytes {
  static constexpr const char* name = "scale_bytes";

  const std::uint8_t* input;
  float* output;
  std::size_t size;
  float scale = byte_scale;
};

}  // namespace qflint::kernels
