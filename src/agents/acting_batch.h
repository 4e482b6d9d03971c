#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "kernels/buffer.h"
#include "replay/recorder.h"

namespace qflint {

/// The latest stack of frames of every environment, on its way to a network that acts.
class ActingBatch {
 public:
  ActingBatch(kernels::Device& device, Recorder& recorder, int environments)
      : recorder_(recorder),
        rows_(environments),
        host_(recorder.frames().batch_bytes(environments)),
        device_(device, host_.size()) {}

  [[nodiscard]] InputViews views() const { return recorder_.frames().views(device_.data(), rows_); }

  /// Takes a checked observation, on top of the frames that came before it. Gives its vectors.
  float* set(int environment, const Observation& observation) {
    const Frames& frames = recorder_.frames();
    frames.place(recorder_.stack_at(environment, observation), environment, rows_, host_.data());
    return reinterpret_cast<float*>(host_.data()) + environment * frames.vector_size();
  }

  void upload() { device_.upload(host_); }

 private:
  Recorder& recorder_;
  int rows_;
  std::vector<std::byte> host_;
  kernels::Buffer<std::byte> device_;
};

}  // namespace qflint
