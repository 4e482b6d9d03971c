// How observations lie in memory.
//
// A frame is one observation as it is stored: its parts side by side, each in its own type. A stack
// is the latest few frames. A batch, which networks read, has the stacks of several rows:
//
//   [rows][every part that is a vector of floats]   [rows][an image]   [rows][a text]   ...
//
// So the vectors are one matrix, which can be normalised and joined to an action in one operation.
// An observation with no parts is a batch of one array, in the order of its stack.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "nn/preprocessor.h"
#include "nn/views.h"

namespace qflint {

/// An input that a network can have, and where it lies in a batch.
struct Port {
  std::string name;  ///< "observation", "observation.PART" or "actors.N.observation".
  ValueShape shape;
  bool is_vector = false;  ///< Whether it is some columns of the vectors.
  std::size_t start = 0;   ///< If so, the bytes before those. If not, a row's in earlier arrays.
};

struct FramePart {
  Port port;  ///< Its whole stack.
  std::string name;
  ObservationSpace space;  ///< These two are its own, as if it were all that was seen.
  FrameSettings settings;
  ValueShape frame;
  std::size_t offset = 0;  ///< Within a frame, in bytes.
};

class Frames {
 public:
  /// Refuses settings that suit no part of the space.
  Frames(const ObservationSpace& space, const FrameSettings& settings);

  /// A space with no parts has one here, which has no name.
  [[nodiscard]] const std::vector<FramePart>& parts() const { return parts_; }
  [[nodiscard]] bool has_parts() const { return has_parts_; }

  /// With several agents, the columns that each sees.
  [[nodiscard]] const std::vector<Port>& shares() const { return shares_; }

  /// A frame as one array. Parts of several types are bytes.
  [[nodiscard]] const ValueShape& frame() const { return frame_; }
  [[nodiscard]] int stack() const { return stack_; }

  /// Floats in a row of the vectors.
  [[nodiscard]] int vector_size() const { return vector_size_; }
  [[nodiscard]] std::size_t batch_bytes(std::size_t rows) const { return rows * row_bytes_; }

  /// Whether a batch's rows simply follow one another, so that two batches in a row are one.
  [[nodiscard]] bool is_one_array() const {
    return parts_.size() == 1 || row_bytes_ == vector_size_ * sizeof(float);
  }

  /// Where a port's first row is in a batch, and the bytes from there to its next.
  [[nodiscard]] static std::size_t start_of(const Port& port, std::size_t rows) {
    return port.is_vector ? port.start : rows * port.start;
  }
  [[nodiscard]] std::size_t stride_of(const Port& port) const {
    return port.is_vector ? vector_size_ * sizeof(float) : port.shape.bytes();
  }

  /// Where the first frame that a part shows is within a stack. Text shows only its newest.
  [[nodiscard]] std::size_t first_of(const FramePart& part) const {
    return (stack_ - part.settings.stack) * frame_.bytes() + part.offset;
  }

  /// Calls copy(offset in the batch, bytes) for each piece of one row's stack of frames.
  template <class Copy>
  void place(std::span<const std::byte> stack, std::size_t row, std::size_t rows,
             const Copy& copy) const {
    if (!has_parts_) return copy(row * stack.size(), stack);
    for (const FramePart& part : parts_) {
      const std::size_t start = start_of(part.port, rows) + row * stride_of(part.port);
      const std::size_t bytes = part.frame.bytes();
      for (int i = 0; i < part.settings.stack; ++i) {
        copy(start + i * bytes, stack.subspan(first_of(part) + i * frame_.bytes(), bytes));
      }
    }
  }

  /// The same, into a batch on the host.
  void place(std::span<const std::byte> stack, std::size_t row, std::size_t rows,
             std::byte* batch) const {
    place(stack, row, rows, [batch](std::size_t offset, std::span<const std::byte> piece) {
      std::memcpy(batch + offset, piece.data(), piece.size());
    });
  }

  /// Of every port, in a batch on a device. The vectors may have been copied to elsewhere.
  [[nodiscard]] InputViews views(std::byte* batch, int rows, kernels::Matrix vectors = {}) const;

 private:
  void add_parts(const ObservationSpace& space, const FrameSettings& settings);

  bool has_parts_;
  int stack_;
  std::vector<FramePart> parts_;
  std::vector<Port> shares_;
  ValueShape frame_;
  int vector_size_ = 0;
  std::size_t row_bytes_ = 0;
};

/// Copies the statistics of the vectors that both have: the means, and then the scales.
void copy_statistics(const Frames& from, std::span<const float> given, const Frames& to,
                     std::span<float> wanted);

}  // namespace qflint
