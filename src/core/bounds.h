// Between an environment's actions and the [-1, 1] that networks and replays use. The arithmetic is
// in double, where the width of any finite bounds is finite.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "qflint/space.hpp"

namespace qflint {

inline float from_unit(const ActionSpace& space, std::size_t i, double unit) {
  return static_cast<float>(std::lerp(double{space.low[i]}, double{space.high[i]},
                                      (std::clamp(unit, -1.0, 1.0) + 1) / 2));
}

/// An action out of bounds is clipped, as environments clip it.
inline float to_unit(const ActionSpace& space, std::size_t i, double value) {
  const double width = double{space.high[i]} - space.low[i];
  return width == 0
             ? 0
             : static_cast<float>(std::clamp(2 * (value - space.low[i]) / width - 1, -1.0, 1.0));
}

}  // namespace qflint
