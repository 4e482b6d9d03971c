#pragma once

#include <cstdint>

#include "kernels/buffer.h"
#include "kernels/ops/schedule.h"

namespace qflint {

/// How far an agent has come, on the host and on its device.
///
/// The device counts the updates as it makes them. It counts the steps and the episodes too while
/// it runs the environments, and is otherwise told them.
struct Counters {
  explicit Counters(kernels::Device& device) : on_device(device, 1), updates(device, 1) {}

  void publish() { on_device.set(on_host); }
  [[nodiscard]] kernels::CountsView view() const { return {on_device.data(), updates.data()}; }

  Counts on_host;
  kernels::Buffer<Counts> on_device;
  kernels::Buffer<std::uint64_t> updates;  ///< Also the random counter of an update's draws.
};

}  // namespace qflint
