#pragma once

#include <cstddef>
#include <string>

#include "core/space.h"

namespace qflint {

/// A value's place among the nodes of its network.
using ValueId = int;

/// The shape of one example's frame, stack of frames or value within a network, as
/// [planes][height][width][channels].
///
///   a vector             one row of `width`
///   an observed image  as it is stored: channels first is one channel in each of several planes
///   a layer's image    one plane, with its channels last
///   text                 one row of 32-bit tokens
///   a sequence           `channels` features for each of `width` words
struct ValueShape {
  ElementType type = ElementType::float32;
  bool image = false;
  int planes = 1;
  int height = 1;
  int width = 1;
  int channels = 1;
  int words = 0;          ///< Of text: every token is below this.
  bool observed = false;  ///< Whether it is an observation's, and no layer has made it.
  ValueId text = -1;      ///< Within a network: the text that this is, or is a sequence for.

  bool operator==(const ValueShape&) const = default;

  [[nodiscard]] int depth() const { return planes * channels; }
  [[nodiscard]] int pixels() const { return height * width; }
  [[nodiscard]] int size() const { return depth() * pixels(); }
  /// A vector's values, or an image's channels.
  [[nodiscard]] int features() const { return image ? depth() : size(); }
  [[nodiscard]] std::size_t bytes() const { return size() * element_bytes(type); }
  [[nodiscard]] bool is_sequence() const { return text >= 0 && type != ElementType::text; }

  /// As a row, a layer's image has its channels first, as in PyTorch, and an observation keeps
  /// its own order. So a row's values are in memory as [pixel][this many].
  [[nodiscard]] int interleaving() const { return image && !observed ? channels : 1; }

  /// As a layer would give the same values.
  [[nodiscard]] ValueShape as_output() const {
    if (!image) return {.width = size()};
    return {.image = true, .height = height, .width = width, .channels = depth()};
  }
};

/// "8", "84x84x4" with the channels last, "30 words" or "30 words x 20".
std::string to_string(const ValueShape& shape);

}  // namespace qflint
