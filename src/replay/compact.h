// Floats that a replay keeps in a byte each: see ObservationSpace::compact.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace qflint {

/// With no early exit, so that the loop vectorises.
inline bool are_bytes(std::span<const float> values) {
  constexpr float rounder = 0x1p23F;  // Adding it leaves no bit for a fraction.
  int all = 1;
  for (const float x : values) {
    all &= static_cast<int>(x >= 0) & static_cast<int>(x <= 255) &
           static_cast<int>(x + rounder - rounder == x);
  }
  return all != 0;
}

inline void narrow_to_bytes(std::span<const float> values, std::span<std::byte> bytes) {
  std::ranges::transform(values, bytes.begin(),
                         [](float x) { return static_cast<std::byte>(static_cast<int>(x)); });
}

}  // namespace qflint
