// What a kernel's warps ask of memory, as a GPU would serve it.
#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "simt/simt.h"

namespace simt {

enum class Space { shared, global };

/// The lanes of a warp that reach one place in the code for the nth time make one request. That is
/// exact where they have kept together since the last barrier.
class TrafficCounter {
 public:
  /// An address of 0 is a lane that takes no part.
  void note(int thread, const void* site, Space space, std::uintptr_t address, int bytes);

  /// Counts the requests so far. It is for a moment at which the whole block stands still.
  void settle();

  [[nodiscard]] const Traffic& total() const { return total_; }

 private:
  using Site = std::tuple<const void*, Space, int>;
  using Lanes = std::vector<std::uintptr_t>;

  void count_shared(const Lanes& lanes, int bytes);
  void count_global(Lanes lanes, int bytes);

  std::map<Site, std::vector<std::vector<std::uintptr_t>>> addresses_;  ///< [site][thread][nth]
  Traffic total_;
};

/// Counts an access by the running thread, if its block is being watched. Only shared memory and
/// reads of global memory count.
void note_access(const void* site, const void* address, std::size_t bytes, bool writes);

}  // namespace simt
