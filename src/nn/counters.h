#pragma once

#include <cstdint>

#include "kernels/buffer.h"
#include "kernels/ops/schedule.h"

namespace qflint {

/// An agent's counts of steps, updates and episodes, on the host and on its device.
///
/// The device counts the updates as it makes them. It also counts the steps and episodes while it
/// runs the environments. Otherwise the host uploads those with `publish`.
struct Counters {
  explicit Counters(kernels::Device& device) : on_device(device, 1), updates(device, 1) {}

  void publish() { on_device.set(on_host); }
  [[nodiscard]] kernels::CountsView view() const { return {on_device.data(), updates.data()}; }

  Counts on_host;
  kernels::Buffer<Counts> on_device;
  kernels::Buffer<std::uint64_t> updates;  ///< Also the RNG counter for an update's draws.
};

}  // namespace qflint
