#include "kernels/cuda/queue.h"

#include <algorithm>

#include "core/require.h"

namespace qflint::kernels::cuda {

Grid Queue::grid_for(std::size_t items) const {
  const std::size_t resident_blocks = std::size_t{2048 / block_size} * gpu_.multiprocessors;
  const std::size_t blocks = divide_up(items, block_size);
  return {.blocks = static_cast<unsigned>(std::clamp<std::size_t>(blocks, 1, resident_blocks))};
}

Rendezvous Queue::rendezvous(int partials, int arrivals) {
  const Rendezvous taken = {branch_.rendezvous.partials + partials_taken_,
                            branch_.rendezvous.arrivals + arrivals_taken_};
  partials_taken_ += partials;
  arrivals_taken_ += arrivals;
  if (partials_taken_ > Gpu::partials_per_multiprocessor * gpu_.multiprocessors ||
      arrivals_taken_ > Gpu::arrivals_per_multiprocessor * gpu_.multiprocessors) {
    fail("a kernel's {} partial sums in {} groups do not fit", partials_taken_, arrivals_taken_);
  }
  return taken;
}

/// CUDA loads a kernel at its first use, which may allocate and wait. Asking about it is a use.
void Queue::load(const void* kernel, bool has_dynamic_memory) {
  std::vector<std::pair<const void*, bool>>& loaded = gpu_.loaded_kernels;
  const std::pair use(kernel, has_dynamic_memory);
  if (std::ranges::find(loaded, use) != loaded.end()) return;
  cudaFuncAttributes attributes = {};
  check(cudaFuncGetAttributes(&attributes, kernel), "load a kernel");
  gpu_.architecture = attributes.ptxVersion;
  // Past 48 KB a kernel must opt in. The limit is the whole process's, so it is set to the maximum.
  if (has_dynamic_memory) {
    const auto most = static_cast<int>(gpu_.shared_limit - attributes.sharedSizeBytes);
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most),
          "give a kernel its shared memory");
  }
  loaded.push_back(use);
}

void* Queue::take_workspace(std::size_t bytes) {
  constexpr std::size_t alignment = 256;
  const std::size_t start = workspace_bytes_;
  workspace_bytes_ += divide_up(bytes, alignment) * alignment;
  return is_dry_run_ || bytes == 0 ? nullptr : branch_.workspace + start;
}

}  // namespace qflint::kernels::cuda
