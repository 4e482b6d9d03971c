#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "nn/frames.h"
#include "nn/message.h"
#include "qflint/transition.hpp"

namespace qflint {

/// An actor's inputs and outputs in device memory: every environment's latest frame stack, and its
/// action. It is filled either by the host or by environments that run on the device.
class ActingBatch {
 public:
  ActingBatch(kernels::Device& device, const Frames& frames, const ActionSpace& actions, int rows);

  [[nodiscard]] int rows() const { return rows_; }

  /// These accessors return device pointers.
  [[nodiscard]] const kernels::ExplorationRates* rates() const {
    return message_.on_device(rates_);
  }
  [[nodiscard]] const std::uint8_t* flags() const { return message_.on_device(flags_); }
  /// StepFlag::starts for a row that does not continue from its environment's latest step.
  [[nodiscard]] const std::uint8_t* starts() const { return message_.on_device(starts_); }
  [[nodiscard]] std::byte* observations() const { return message_.on_device(observations_); }
  [[nodiscard]] float* vectors() const { return reinterpret_cast<float*>(observations()); }
  [[nodiscard]] const std::uint8_t* masks() const { return message_.on_device(masks_); }
  [[nodiscard]] std::int32_t* choices() const { return choices_.data(); }
  [[nodiscard]] float* values() const { return values_.data(); }
  [[nodiscard]] float* unit_values() const { return unit_values_.data(); }
  [[nodiscard]] const float* bounds() const { return bounds_.data(); }
  /// The actions, discrete or continuous: in the environment's units, and as a buffer stores them
  /// (continuous actions rescaled to [-1, 1]).
  [[nodiscard]] const void* actions() const;
  [[nodiscard]] const std::uint32_t* stored_actions() const;

  /// The remaining functions work on the host's copy, or transfer it.
  void set_stack(int row, std::span<const std::byte> stack);
  void set_start(int row, bool starts) {
    message_.on_host(starts_)[row] = starts ? kernels::StepFlag::starts : 0;
  }
  void set_mask(int row, std::span<const std::uint8_t> mask);

  /// Whether a row's exploration noise is reset at its next action.
  void set_restart(int row, bool restarts);
  [[nodiscard]] bool restarts(int row);

  /// Uploads the inputs for action selection, and clears the restart flags.
  void upload(kernels::ExplorationRates rates);
  void upload_stacks() { message_.upload_through(observations_); }

  /// Waits for the device. Continuous actions stay valid until the next call.
  void download(std::span<Action> actions);

 private:
  const Frames& frames_;
  int rows_;
  Message message_;
  Message::Field<kernels::ExplorationRates> rates_;
  Message::Field<std::uint8_t> flags_;
  Message::Field<std::uint8_t> starts_;
  Message::Field<std::byte> observations_;
  Message::Field<std::uint8_t> masks_;
  bool any_masks_ = false;
  std::vector<std::int32_t> choices_on_host_;
  std::vector<float> values_on_host_;
  kernels::Buffer<std::int32_t> choices_;
  kernels::Buffer<float> values_;
  kernels::Buffer<float> unit_values_;
  kernels::Buffer<float> bounds_;  ///< [low, high][values]
};

}  // namespace qflint
