#pragma once

#include <cstddef>
#include <cstdint>

namespace qflint::kernels {

/// output = input / 255, for a dense network that sees bytes. Convolutions read bytes themselves.
struct ScaleBytes {
  static constexpr const char* name = "scale_bytes";

  const std::uint8_t* input;
  float* output;
  std::size_t size;
};

}  // namespace qflint::kernels
