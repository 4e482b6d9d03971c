// Maps value `i` of an action between [-1, 1] and its bounds, by kernels/math/bounds.h.
#pragma once

#include <cstddef>

#include "kernels/math/bounds.h"
#include "qflint/space.hpp"

namespace qflint {

inline float from_unit(const ActionSpace& space, std::size_t i, double unit) {
  return kernels::from_unit(space.low[i], space.high[i], unit);
}

inline float to_unit(const ActionSpace& space, std::size_t i, double value) {
  return kernels::to_unit(space.low[i], space.high[i], value);
}

}  // namespace qflint
