// The memory layout of observations.
//
// A frame is one observation as it is stored: its parts side by side, each in its own type. A stack
// is the latest few frames. A batch, which networks read, has the stacks of several rows:
//
//   [rows][every part that is a vector of floats]   [rows][an image]   [rows][a text]   ...
//
// So the float vectors form one matrix, which can be normalised and joined to an action in one
// operation. For an observation with no parts, a batch is one array, with each row in the order of
// its stack.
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

/// An input that a network can have, and its location in a batch.
struct Port {
  std::string name;  ///< "observation", "observation.PART" or "actors.N.observation".
  ValueShape shape;
  bool is_vector = false;  ///< Whether it is a range of columns in the matrix of vectors.
  /// A vector's byte offset within a row. For other ports, the bytes per row of earlier arrays.
  std::size_t start = 0;
};

struct FramePart {
  Port port;  ///< The network input that holds this part's whole stack.
  std::string name;
  ObservationSpace space;  ///< `space` and `settings` treat the part as a whole observation.
  FrameSettings settings;
  ValueShape frame;
  std::size_t offset = 0;  ///< The part's byte offset within a frame.
};

class Frames {
 public:
  /// Refuses settings that suit no part of the space.
  Frames(const ObservationSpace& space, const FrameSettings& settings);

  /// A space with no parts is treated as one unnamed part.
  [[nodiscard]] const std::vector<FramePart>& parts() const { return parts_; }
  [[nodiscard]] bool has_parts() const { return has_parts_; }

  /// In a multi-agent task, the columns that each agent observes.
  [[nodiscard]] const std::vector<Port>& shares() const { return shares_; }

  /// The shape of a frame as one array. With parts of several types, it is an array of bytes.
  [[nodiscard]] const ValueShape& frame() const { return frame_; }
  [[nodiscard]] int stack() const { return stack_; }

  /// The number of floats in a row of the matrix of vectors.
  [[nodiscard]] int vector_size() const { return vector_size_; }
  [[nodiscard]] std::size_t batch_bytes(std::size_t rows) const { return rows * row_bytes_; }

  /// Whether each row of a batch is contiguous, so that two adjacent batches form one batch.
  [[nodiscard]] bool is_one_array() const {
    return parts_.size() == 1 || row_bytes_ == vector_size_ * sizeof(float);
  }

  /// `start_of` is the byte offset of a port's first row in a batch, and `stride_of` the bytes from
  /// one row to the next.
  [[nodiscard]] static std::size_t start_of(const Port& port, std::size_t rows) {
    return port.is_vector ? port.start : rows * port.start;
  }
  [[nodiscard]] std::size_t stride_of(const Port& port) const {
    return port.is_vector ? vector_size_ * sizeof(float) : port.shape.bytes();
  }

  /// The byte offset within a stack of the first frame that a part uses. Text uses only the newest.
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

  /// Copies one row's stack into a batch on the host.
  void place(std::span<const std::byte> stack, std::size_t row, std::size_t rows,
             std::byte* batch) const {
    place(stack, row, rows, [batch](std::size_t offset, std::span<const std::byte> piece) {
      std::memcpy(batch + offset, piece.data(), piece.size());
    });
  }

  /// A view of every port in a batch on a device. `vectors`, if given, is a copy of the matrix of
  /// vectors to use in its place.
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

/// Copies the normalisation statistics (means, then scales) of the vector parts that both have.
void copy_statistics(const Frames& from, std::span<const float> given, const Frames& to,
                     std::span<float> wanted);

}  // namespace qflint
