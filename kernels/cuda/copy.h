#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/cuda/threads.h"

namespace qflint::kernels::cuda {

template <class Word>
__device__ void copy_words(std::byte* __restrict__ destination,
                           const std::byte* __restrict__ source, std::size_t bytes, int member,
                           int team) {
  const std::size_t words = bytes / sizeof(Word);
  for (std::size_t i = member; i < words; i += team) {
    reinterpret_cast<Word*>(destination)[i] =
        source != nullptr ? reinterpret_cast<const Word*>(source)[i] : Word{};
  }
  for (std::size_t i = words * sizeof(Word) + member; i < bytes; i += team) {
    destination[i] = source != nullptr ? source[i] : std::byte{0};
  }
}

/// A copy shared by `team` threads, of which this is number `member`, in the widest words that both
/// addresses allow. A null source gives zeros.
__device__ inline void team_copy(void* destination, const void* source, std::size_t bytes,
                                 int member, int team) {
  auto* to = static_cast<std::byte*>(destination);
  const auto* from = static_cast<const std::byte*>(source);
  const auto both = reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from);
  if (both % sizeof(uint4) == 0) {
    copy_words<uint4>(to, from, bytes, member, team);
  } else if (both % sizeof(std::uint32_t) == 0) {
    copy_words<std::uint32_t>(to, from, bytes, member, team);
  } else {
    copy_words<std::uint8_t>(to, from, bytes, member, team);
  }
}

__device__ inline void block_copy(void* destination, const void* source, std::size_t bytes) {
  team_copy(destination, source, bytes, thread_index(), thread_count());
}

}  // namespace qflint::kernels::cuda
