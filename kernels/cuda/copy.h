#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/cuda/threads.h"

namespace qflint::kernels::cuda {

template <class Word>
__device__ void copy_words(std::byte* __restrict__ destination,
                           const std::byte* __restrict__ source, std::size_t bytes) {
  const std::size_t words = bytes / sizeof(Word);
  for (std::size_t i = threadIdx.x; i < words; i += blockDim.x) {
    reinterpret_cast<Word*>(destination)[i] =
        source != nullptr ? reinterpret_cast<const Word*>(source)[i] : Word{};
  }
  const std::size_t rest = words * sizeof(Word) + threadIdx.x;
  if (rest < bytes) destination[rest] = source != nullptr ? source[rest] : std::byte{0};
}

/// The whole block copies, in the widest words that both addresses allow. A null source is zeros.
__device__ inline void block_copy(void* destination, const void* source, std::size_t bytes) {
  auto* to = static_cast<std::byte*>(destination);
  const auto* from = static_cast<const std::byte*>(source);
  const auto both = reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from);
  if (both % sizeof(uint4) == 0) {
    copy_words<uint4>(to, from, bytes);
  } else if (both % sizeof(std::uint32_t) == 0) {
    copy_words<std::uint32_t>(to, from, bytes);
  } else {
    copy_words<std::uint8_t>(to, from, bytes);
  }
}

}  // namespace qflint::kernels::cuda
