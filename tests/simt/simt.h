// The emulator, as tests control and observe it. docs/cuda.md says what it can and cannot catch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace qflint {
class Ranks;
}  // namespace qflint

namespace simt {

struct Settings {
  /// Of the order in which branches, blocks and threads run. It starts as QFLINT_SIMT_SEED, if that
  /// is set.
  std::uint64_t seed = 1;
  /// What a device sees when it opens. With few, small problems are cut up as large ones would be.
  int multiprocessors = 4;
  std::size_t memory_bytes = std::size_t{2} << 30;  ///< At most this.
  int gpus = 1;           ///< They differ only in which is current, and which have a context.
  int chip = 90;          ///< The compute capability that a device sees...
  int architecture = 90;  ///< ...and the one that its kernels seem to be compiled for.
  /// That a block can opt in to. The least is sm_75's, and the most sm_90's 227 KB.
  std::size_t shared_bytes = std::size_t{64} << 10;
  /// If above 0, launches are kept for take_launches, with the traffic of this many blocks of each.
  int watched_blocks = 0;
  /// A planted fault: kernels with this in the name of a parameter's type do nothing.
  const char* dead_kernels = nullptr;
  /// The processes that NCCL's stand-in joins. With them, work is done as soon as it is queued: a
  /// real GPU gets on with a collective whether or not its host waits.
  qflint::Ranks* ranks = nullptr;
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

/// The most nodes that must run one after another, in the graph that was launched last.
int longest_chain();

/// Whether any work is queued that the host has not waited for.
bool is_busy();

/// It is whole only for kernels that are built for hooks.cpp.
struct Traffic {
  double shared_requests = 0;  ///< Of up to 128 bytes each.
  double bank_conflicts = 0;   ///< The further passes that those took.
  double sectors_read = 0;     ///< Of global memory, by each request, as if there were no cache.
  double sectors_needed = 0;   ///< If each request's bytes had lain together.

  Traffic& add(const Traffic& more, double weight = 1) {
    shared_requests += weight * more.shared_requests;
    bank_conflicts += weight * more.bank_conflicts;
    sectors_read += weight * more.sectors_read;
    sectors_needed += weight * more.sectors_needed;
    return *this;
  }
};

struct Launch {
  std::string parameters;  ///< The compiler's words for their types.
  std::int64_t blocks;
  Traffic traffic;  ///< Scaled from the blocks that were watched to them all.
};

/// Those that have run since the previous call.
std::vector<Launch> take_launches();

/// Whether the GPU has been selected. On a real one, that costs hundreds of megabytes.
bool has_context(int gpu);

}  // namespace simt
