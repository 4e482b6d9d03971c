// Floats that a replay buffer stores in one byte each: see ObservationSpace::compact.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace qflint {

/// Whether all are whole numbers from 0 to 255. There is no early exit, so the loop vectorises.
inline bool are_bytes(std::span<const float> values) {
  constexpr float rounder = 0x1p23F;  // Adding 2^23 rounds away any fraction.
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
