#pragma once

#include <cstddef>
#include <cstdint>

#include "qflint/dynamics_kernels.hpp"

namespace qflint::kernels {

using detail::StepFlag;

/// One step of several environments, as the replay buffer takes it. Each array has one row per
/// environment, with the widths given in ReplayView.
struct StepBatch {
  int rows;
  const std::uint8_t* flags;     ///< Of StepFlag.
  const std::byte* frames;       ///< It is read only where an episode starts.
  const std::uint8_t* masks;     ///< Likewise, and where a step is flagged as masked.
  const std::uint32_t* actions;  ///< An index, or floats in [-1, 1].
  const float* rewards;
  const std::uint8_t* terminated;
  const std::byte* next_frames;
  const std::uint8_t* next_masks;
  int first_environment = 0;  ///< The environment index of the first row.
};

}  // namespace qflint::kernels
