#pragma once

#include <cstddef>
#include <cstdint>

namespace qflint::kernels {

struct Write {
  std::byte* destination;  ///< Of any alignment.
  std::uint32_t offset;    ///< Into the payload; a multiple of 4.
  std::uint32_t bytes;
};

/// Many small copies, so that one upload can change many places. No two destinations overlap.
struct Scatter {
  static constexpr const char* name = "scatter";

  const Write* writes;       ///< [count]
  const std::byte* payload;  ///< Aligned to 4 bytes.
  int count;
};

}  // namespace qflint::kernels
