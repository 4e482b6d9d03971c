#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <functional>

#include "simt/traffic.h"

namespace simt {

inline constexpr std::size_t default_shared_limit = std::size_t{48} << 10;
inline constexpr std::size_t largest_shared_limit = std::size_t{227} << 10;

struct KernelCall {
  dim3 blocks;
  dim3 threads;
  std::size_t dynamic_shared_bytes;
  std::size_t shared_limit;  ///< On static and dynamic together.
  std::function<void()> thread;
};

struct Watch {
  int blocks = 0;  ///< The first few to run.
  const std::byte* global_memory = nullptr;
  std::size_t global_bytes = 0;
  TrafficCounter counter = {};
};

/// Runs the blocks in a random order, and a block's threads as fibers: at each step a random one of
/// those that can run goes on to its next barrier or shuffle. Returns what went wrong, or null.
const char* run_grid(const KernelCall& call, std::uint64_t seed, Watch& watch);

}  // namespace simt
