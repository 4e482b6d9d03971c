#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <functional>

namespace simt {

inline constexpr std::size_t default_shared_limit = std::size_t{48} << 10;
inline constexpr std::size_t opted_in_shared_limit = std::size_t{64} << 10;  // sm_75's: the least.

struct KernelCall {
  dim3 blocks;
  dim3 threads;
  std::size_t dynamic_shared_bytes;
  std::size_t shared_limit;  ///< On static and dynamic together.
  std::function<void()> thread;
};

/// Runs the blocks in a random order, and a block's threads as fibers: at each step a random one of
/// those that can run goes on to its next barrier or shuffle. Returns what went wrong, or null.
const char* run_grid(const KernelCall& call, std::uint64_t seed);

}  // namespace simt
