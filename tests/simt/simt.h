// The emulator, as tests control and observe it. docs/cuda.md says what it can and cannot catch.
#pragma once

#include <cstddef>
#include <cstdint>

namespace simt {

struct Settings {
  /// Of the order in which blocks and threads run. It starts as QFLINT_SIMT_SEED, if that is set.
  std::uint64_t seed = 1;
  /// What a device sees when it opens. With few, small problems are cut up as large ones would be.
  int multiprocessors = 4;
  std::size_t memory_bytes = std::size_t{2} << 30;  ///< At most this.
  int gpus = 1;           ///< They differ only in which is current, and which have a context.
  int chip = 90;          ///< The compute capability that a device sees...
  int architecture = 90;  ///< ...and the one that its kernels seem to be compiled for.
  /// A planted fault: kernels with this in the name of a parameter's type do nothing.
  const char* dead_kernels = nullptr;
};

/// Changes the settings while it lives, and afterwards clears any fault and every context.
class Configured {
 public:
  explicit Configured(const Settings& settings);
  Configured(const Configured&) = delete;
  Configured& operator=(const Configured&) = delete;
  ~Configured();

 private:
  Settings previous_;
};

/// Calls of the runtime.
struct Counts {
  int kernel_launches = 0;  ///< Outside a capture.
  int graph_launches = 0;
  int graph_nodes = 0;  ///< In the graphs that were launched.
  int uploads = 0;
  int downloads = 0;
  int synchronisations = 0;  ///< Of a stream, or of an event that was not yet complete.
  int allocations = 0;       ///< Of device or pinned memory.

  bool operator==(const Counts&) const = default;
};

/// Since the previous call.
Counts take_counts();

/// Whether the GPU has been selected. On a real one, that costs hundreds of megabytes.
bool has_context(int gpu);

}  // namespace simt
