// The view of a device that a launcher has. A launcher is the `run` function of an operation.
//
// Every launcher runs twice. In the dry run nothing is queued: its kernels are loaded and its
// workspace is added up. So neither happens during a capture, and no operation has a second
// function, for its size, that could disagree with the first.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include "kernels/cuda/runtime.h"
#include "kernels/math/round.h"
#include "qflint/settings.hpp"

namespace qflint::kernels::cuda {

inline constexpr int warp_size = 32;
inline constexpr int block_size = 256;

/// A block size in whole warps, with a thread for each of `count` items, up to `block_size`.
inline int block_size_for(int count) { return std::min(round_up(count, warp_size), block_size); }

struct Grid {
  dim3 blocks = 1;
  dim3 threads = block_size;
  std::size_t shared_bytes = 0;  ///< For dynamic_shared.
};

/// Where the blocks of one launch combine their partial sums. See arrives_last in reduce.h.
struct Rendezvous {
  float* partials = nullptr;
  unsigned* arrivals = nullptr;  ///< Zero between launches.
};

/// The state of a device that outlives a launcher.
struct Gpu {
  /// The size of a rendezvous: room for two matmuls of two 64 x 64 tiles a multiprocessor.
  static constexpr int arrivals_per_multiprocessor = 4;
  static constexpr int partials_per_multiprocessor = 4 * 64 * 64;

  int multiprocessors = 0;
  std::size_t shared_limit = 0;  ///< The most that a block can opt in to, in bytes.
  int architecture = 0;  ///< The kernels' target, as in 90 for sm_90. The chip may be newer.
  Precision precision = Precision::fp32;  ///< Anything else needs an architecture of at least 80.
  std::vector<std::pair<const void*, bool>> loaded_kernels;  ///< True if it has dynamic memory.
};

/// A stream, and the memory that its launches use in turn. Another branch's may run meanwhile.
struct Branch {
  cudaStream_t stream = nullptr;
  Rendezvous rendezvous;
  std::byte* workspace = nullptr;
};

class Queue {
 public:
  static Queue dry_run(Gpu& gpu, const Branch& branch) { return {gpu, branch, true}; }
  static Queue live(Gpu& gpu, const Branch& branch) { return {gpu, branch, false}; }

  /// kernel<<<grid>>>(arguments...), on the branch's stream.
  template <class... Parameters>
  void launch(void (*kernel)(Parameters...), const Grid& grid,
              const std::type_identity_t<Parameters>&... arguments) {
    partials_taken_ = arrivals_taken_ = 0;
    if (is_dry_run_) return load(reinterpret_cast<const void*>(kernel), grid.shared_bytes > 0);
    cudaLaunchConfig_t config = {};
    config.gridDim = grid.blocks;
    config.blockDim = grid.threads;
    config.dynamicSmemBytes = grid.shared_bytes;
    config.stream = branch_.stream;
    check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
  }

  /// A grid for a loop over `items` with for_each_index: a thread each, until the GPU is full.
  [[nodiscard]] Grid grid_for(std::size_t items) const;

  /// The same for for_each_warp_row: a warp each.
  [[nodiscard]] Grid grid_for_warps(std::size_t rows) const { return grid_for(rows * warp_size); }

  /// Uninitialised memory, aligned to 256 bytes, until the operation ends. Null in a dry run.
  template <class T>
  [[nodiscard]] T* workspace(std::size_t count) {
    return static_cast<T*>(take_workspace(count * sizeof(T)));
  }

  /// Memory for partial sums and arrival counters, which only the next launch may use.
  [[nodiscard]] Rendezvous rendezvous(int partials, int arrivals);

  [[nodiscard]] cudaStream_t stream() const { return branch_.stream; }
  [[nodiscard]] int multiprocessors() const { return gpu_.multiprocessors; }
  [[nodiscard]] std::size_t shared_limit() const { return gpu_.shared_limit; }
  [[nodiscard]] Precision precision() const { return gpu_.precision; }
  [[nodiscard]] bool is_dry_run() const { return is_dry_run_; }
  [[nodiscard]] std::size_t workspace_bytes() const { return workspace_bytes_; }

 private:
  Queue(Gpu& gpu, const Branch& branch, bool is_dry_run)
      : gpu_(gpu), branch_(branch), is_dry_run_(is_dry_run) {}

  void load(const void* kernel, bool has_dynamic_memory);
  void* take_workspace(std::size_t bytes);

  Gpu& gpu_;
  Branch branch_;
  bool is_dry_run_;
  std::size_t workspace_bytes_ = 0;
  int partials_taken_ = 0;
  int arrivals_taken_ = 0;
};

}  // namespace qflint::kernels::cuda
