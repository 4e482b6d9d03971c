#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "kernels/cuda/runtime.h"

namespace qflint::kernels::cuda {

/// Copies of any size through a fixed ring of pinned memory.
///
/// A pinned buffer is read when its copy runs, not when it is queued. So an event marks the last
/// copy from each segment of the ring, and the host waits for it only before it reuses that
/// segment.
class Staging {
 public:
  explicit Staging(cudaStream_t stream);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  void upload(std::byte* device, std::span<const std::byte> host);
  void download(std::span<std::byte> host, const std::byte* device);

 private:
  static constexpr std::size_t segments = 4;
  static constexpr std::size_t segment_bytes = std::size_t{1} << 20;

  /// Pinned memory that no queued copy uses: `bytes` of it, or a whole segment if that is less.
  std::span<std::byte> take(std::size_t bytes);

  cudaStream_t stream_;
  Owned<void*, cudaFreeHost> ring_;
  std::array<Event, segments> drained_;
  std::size_t segment_ = 0;
  std::size_t used_ = 0;
};

}  // namespace qflint::kernels::cuda
