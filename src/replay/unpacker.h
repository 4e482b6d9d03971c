#pragma once

#include <cstddef>

#include "kernels/buffer.h"
#include "nn/frames.h"

namespace qflint {

/// Converts frame stacks, as a buffer gathers them, to the batch layout that networks read. It
/// turns compact frames into floats, separates the parts, and shifts images at random. If none of
/// that is needed, the buffer gathers straight into the batch.
class Unpacker {
 public:
  struct Options {
    int rows;
    bool compact;
    int random_shift = 0;
    kernels::Draw draw = {};
    /// The index of its first random element in `draw`. It uses `rows` elements for each part.
    int first_draw = 0;
    const char* table = "replay";  ///< The settings table to name in an error message.
  };

  /// Refuses a random shift where there is no image.
  Unpacker(kernels::Device& device, const Frames& frames, std::byte* batch, const Options& options);

  /// Where the buffer must gather the frame stacks.
  [[nodiscard]] std::byte* input() const {
    return compact_.size() > 0 ? compact_.data() : stacks();
  }

  /// Queues unpacking `rows` rows. `first_row` gives each minibatch of one draw its own shifts.
  void run(int rows, int first_row = 0) const;

 private:
  [[nodiscard]] std::byte* stacks() const { return stacks_.size() > 0 ? stacks_.data() : batch_; }

  kernels::Device& device_;
  std::byte* batch_;
  std::size_t values_;  ///< The number of values in a frame stack.
  kernels::Buffer<std::byte> compact_;
  kernels::Buffer<std::byte> stacks_;
  std::vector<kernels::Unpack> parts_;
};

}  // namespace qflint
