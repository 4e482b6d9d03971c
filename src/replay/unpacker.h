#pragma once

#include <cstddef>

#include "kernels/buffer.h"
#include "nn/frames.h"

namespace qflint {

/// Takes stacks of frames, as a replay gathers them, to a batch as networks read it. On the way a
/// compact frame becomes floats, the parts are separated, and images are shifted at random. Where
/// none of that is needed, the replay gathers straight into the batch.
class Unpacker {
 public:
  struct Options {
    int rows;
    bool compact;
    int random_shift = 0;
    kernels::Draw draw = {};
    int first_draw = 0;  ///< It takes `rows` elements of the draw for each part, from this one on.
    const char* table = "replay";  ///< Of the setting.
  };

  /// Refuses a random shift where there is no image.
  Unpacker(kernels::Device& device, const Frames& frames, std::byte* batch, const Options& options);

  /// Where to gather to.
  [[nodiscard]] std::byte* input() const {
    return compact_.size() > 0 ? compact_.data() : stacks();
  }

  /// Queues the work for the first rows. Each of several batches of one draw starts at another row.
  void run(int rows, int first_row = 0) const;

 private:
  [[nodiscard]] std::byte* stacks() const { return stacks_.size() > 0 ? stacks_.data() : batch_; }

  kernels::Device& device_;
  std::byte* batch_;
  std::size_t values_;  ///< In a stack.
  kernels::Buffer<std::byte> compact_;
  kernels::Buffer<std::byte> stacks_;
  std::vector<kernels::Unpack> parts_;
};

}  // namespace qflint
