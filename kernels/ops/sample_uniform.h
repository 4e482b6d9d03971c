#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/math/philox.h"
#include "kernels/ops/store_steps.h"

namespace qflint::kernels {

/// Draws with replacement. slots[i] is entry uniform_index(random_bits(draw, sampling, i), total)
/// of the replay buffer's concatenated lists of usable slots. The total is at least 1.
struct SampleUniform {
  static constexpr const char* name = "sample_uniform";

  Draw draw;
  const std::int32_t* usable;  ///< [list_count][list_stride]
  const SlotList* lists;       ///< [list_count]
  std::int32_t* slots;         ///< [count]
  int count;
  int list_count = 1;
  std::ptrdiff_t list_stride = 0;
};

}  // namespace qflint::kernels
