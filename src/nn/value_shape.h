#pragma once

#include <cstddef>
#include <string>

#include "core/space.h"

namespace qflint {

/// The index of the node that produces a value, within its network.
using ValueId = int;

/// The shape of one example's frame, stack of frames or value within a network, as
/// [planes][height][width][channels].
///
///   a vector             one row of `width`
///   an observed image    as it is stored: channels first is one channel in each of several planes
///   a layer's image      one plane, with its channels last
///   text                 one row of 32-bit tokens
///   a sequence           `channels` features for each of `width` tokens
struct ValueShape {
  ElementType type = ElementType::float32;
  bool image = false;
  int planes = 1;
  int height = 1;
  int width = 1;
  int channels = 1;
  int words = 0;          ///< For text, the vocabulary size: every token is below this.
  bool observed = false;  ///< Whether it comes from an observation and not from a layer.
  ValueId text = -1;      ///< For text or a sequence, the input node that holds the tokens.

  bool operator==(const ValueShape&) const = default;

  [[nodiscard]] int depth() const { return planes * channels; }
  [[nodiscard]] int pixels() const { return height * width; }
  [[nodiscard]] int size() const { return depth() * pixels(); }
  /// A vector's size, or an image's number of channels.
  [[nodiscard]] int features() const { return image ? depth() : size(); }
  [[nodiscard]] std::size_t bytes() const { return size() * element_bytes(type); }
  [[nodiscard]] bool is_sequence() const { return text >= 0 && type != ElementType::text; }

  /// A layer's image is flattened channels first, as in PyTorch, but is stored as
  /// [pixel][interleaving()]. An observation is flattened in its stored order, so this is 1.
  [[nodiscard]] int interleaving() const { return image && !observed ? channels : 1; }

  /// The shape that the same values would have as a layer's output.
  [[nodiscard]] ValueShape as_output() const {
    if (!image) return {.width = size()};
    return {.image = true, .height = height, .width = width, .channels = depth()};
  }
};

/// "8", "84x84x4" with the channels last, "30 words" or "30 words x 20".
std::string to_string(const ValueShape& shape);

}  // namespace qflint
