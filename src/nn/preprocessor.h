// Converts an environment's observation to the frame that is stored and fed to a network. If the
// observation has several parts, everything here applies to one part: see frames.h.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/tokeniser.h"
#include "nn/value_shape.h"
#include "qflint/settings.hpp"
#include "qflint/space.hpp"
#include "qflint/transition.hpp"

namespace qflint {

/// The shape of one frame after grey-scaling and resizing. Refuses settings that do not suit the
/// space.
ValueShape frame_shape(const ObservationSpace& space, const FrameSettings& settings);

/// The shape of a whole stack: a network's input.
ValueShape stack_shape(const ObservationSpace& space, const FrameSettings& settings);

/// ITU-R BT.601's 0.299 of red, 0.587 of green and 0.114 of blue, in fixed point.
inline constexpr int grey_bits = 14;
inline constexpr std::array<int, 3> grey_weights = {4899, 9617, 1868};

class Preprocessor {
 public:
  /// Resizing along one axis. Output i is the mean of the inputs that it covers: `width` of them
  /// from `first[i]` on, weighted by their overlap with it.
  struct Areas {
    Areas() = default;
    Areas(int inputs, int outputs);

    int width = 0;
    std::vector<int> first;
    std::vector<float> weights;  ///< [outputs][width]
  };

  Preprocessor(const ObservationSpace& space, const FrameSettings& settings);

  /// Writes the frame for an observation that has been checked against the space.
  void apply(const Observation& observation, std::byte* frame);

 private:
  void to_grey(const std::uint8_t* colour, std::uint8_t* grey) const;
  void resize_plane(const std::uint8_t* input, std::uint8_t* output);

  ValueShape raw_;
  ValueShape frame_;
  bool greys_;
  bool resizes_;
  Areas rows_;
  Areas columns_;
  std::vector<std::uint8_t> grey_;
  std::vector<float> row_;
  std::optional<Tokeniser> tokeniser_;
};

}  // namespace qflint
