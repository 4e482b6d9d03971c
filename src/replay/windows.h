#pragma once

#include <cstdint>

#include "replay/batch.h"

namespace qflint {

/// The window of rows that each sampled slot expands to. kernels/ops/sequences.h explains these.
struct WindowShape {
  int burn_in = 0;
  int length = 1;
  int members = 1;

  [[nodiscard]] int steps() const { return burn_in + length; }
  [[nodiscard]] int rows() const { return members * steps(); }
};

/// Sits between a sampler and a batch, and expands each sampled slot into a window of rows. Every
/// method only queues work.
class Windows {
 public:
  /// `weighted` says whether the sampler gives importance weights.
  Windows(kernels::Device& device, WindowShape shape, DeviceBatch& batch, bool weighted);

  /// Where the sampler writes its slots, and later reads each window's error.
  [[nodiscard]] Drawn drawn() const;

  /// Fills the batch's slots and weights from the sampled slots.
  void select(const kernels::Selection& selection);
  [[nodiscard]] const std::int32_t* spans() const { return spans_.data(); }

  void find_errors();

 private:
  kernels::Device& device_;
  WindowShape shape_;
  DeviceBatch& batch_;
  std::size_t count_ = batch_.rows / shape_.rows();
  kernels::Buffer<std::int32_t> slots_{device_, count_};
  kernels::Buffer<std::uint32_t> tickets_{device_, count_};
  kernels::Buffer<float> errors_{device_, count_};
  kernels::Buffer<float> weights_;
  kernels::Buffer<std::int32_t> spans_{device_, batch_.slots.size()};
  kernels::Buffer<std::uint8_t> flags_{device_, spans_.size()};
  kernels::Buffer<std::uint8_t> next_flags_{device_, spans_.size()};
};

}  // namespace qflint
