#pragma once

#include "kernels/device.h"

namespace qflint::kernels {

/// Zeroed memory, aligned to 64 bytes, or null for 0 bytes.
std::shared_ptr<void> allocate_on_host(std::size_t bytes);

/// The lowest memory limit of this process's cgroup and its ancestors, as set by Slurm, systemd and
/// containers. `root` is a prefix for the paths that are read.
std::size_t control_group_memory_limit(const std::string& root = "");

/// The base of the CPU devices: device memory is ordinary memory, and work runs synchronously.
class HostDevice : public Device {
 public:
  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes) final;
  [[nodiscard]] std::size_t available_memory() const final;
  void upload(void* destination, const void* source, std::size_t bytes) final;
  void download(void* destination, const void* source, std::size_t bytes) final;
  void synchronize() final {}
};

}  // namespace qflint::kernels
