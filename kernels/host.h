#pragma once

#include "kernels/device.h"

namespace qflint::kernels {

/// Zeroed memory, aligned to 64 bytes, or null for 0 bytes.
std::shared_ptr<void> allocate_on_host(std::size_t bytes);

/// The tightest limit of this process's control group and those above it, as Slurm, systemd and
/// containers set them. `root` stands for the top of the file system.
std::size_t control_group_memory_limit(const std::string& root = "");

/// What the CPU's devices share: device memory is ordinary memory, and work is done at once.
class HostDevice : public Device {
 public:
  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes) final;
  [[nodiscard]] std::size_t available_memory() const final;
  void upload(void* destination, const void* source, std::size_t bytes) final;
  void download(void* destination, const void* source, std::size_t bytes) final;
  void synchronize() final {}
};

}  // namespace qflint::kernels
