#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "core/parts.h"
#include "nn/frames.h"

namespace qflint {

/// Converts an observation to a frame, with a Preprocessor for each of its parts.
class FrameMaker {
 public:
  explicit FrameMaker(const Frames& frames) : has_parts_(frames.has_parts()) {
    for (const FramePart& part : frames.parts()) {
      parts_.push_back({part.name, part.offset, {part.space, part.settings}});
    }
  }

  /// The observation must have been checked against the space.
  void apply(const Observation& observation, std::byte* frame) {
    if (!has_parts_) return parts_[0].preprocessor.apply(observation, frame);
    if (observation.type() != ElementType::parts) {
      std::ranges::copy(observation.bytes(), frame);
      return;
    }
    for (Maker& part : parts_) {
      part.preprocessor.apply(*find_part(observation, part.name), frame + part.offset);
    }
  }

 private:
  struct Maker {
    std::string name;
    std::size_t offset;
    Preprocessor preprocessor;
  };

  bool has_parts_;
  std::vector<Maker> parts_;
};

/// The latest frames of one episode, oldest first, with zeros before its start.
class FrameStack {
 public:
  explicit FrameStack(const Frames& frames)
      : frame_bytes_(frames.frame().bytes()), frames_(frames.stack() * frame_bytes_) {}

  void clear() { std::ranges::fill(frames_, std::byte{0}); }

  void push(const Observation& observation, FrameMaker& maker) {
    std::copy(frames_.data() + frame_bytes_, frames_.data() + frames_.size(), frames_.data());
    maker.apply(observation, &frames_[frames_.size() - frame_bytes_]);
  }

  [[nodiscard]] std::span<const std::byte> frames() const { return frames_; }
  [[nodiscard]] std::span<std::byte> writable_frames() { return frames_; }
  [[nodiscard]] std::span<const std::byte> newest() const { return frames().last(frame_bytes_); }

 private:
  std::size_t frame_bytes_;
  std::vector<std::byte> frames_;
};

}  // namespace qflint
