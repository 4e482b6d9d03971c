#pragma once

#include <cstdint>

#include "kernels/math/philox.h"

namespace qflint::kernels {

/// slots[i] = usable[uniform_index(random_bits(draw, sampling, i), *usable_count)], with
/// replacement. The replay keeps its usable slots in one dense list, so that no draw is ever
/// rejected.
struct SampleUniform {
  static constexpr const char* name = "sample_uniform";

  Draw draw;
  const std::int32_t* usable;
  const std::int32_t* usable_count;  ///< At least 1.
  std::int32_t* slots;               ///< [count]
  int count;
};

}  // namespace qflint::kernels
