#pragma once

#include <cstdint>

namespace qflint::test {

/// Counting needs glibc, and no sanitizer, which brings an allocator of its own.
bool counts_allocations();

/// Calls of malloc and its relatives so far, on all threads. `new` is one of their callers.
std::int64_t allocations();

template <class Work>
std::int64_t allocations_in(const Work& work) {
  const std::int64_t before = allocations();
  work();
  return allocations() - before;
}

}  // namespace qflint::test
