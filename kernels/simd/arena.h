#pragma once

#include <cstddef>

#include "kernels/simd/kernels.h"

namespace qflint::kernels::simd {

/// A bump allocator over the workspace. With a null workspace, it only counts the bytes needed.
struct Arena {
  std::byte* workspace = nullptr;
  std::size_t bytes = 0;

  template <class T>
  T* take(std::size_t count) {
    T* data = workspace != nullptr ? reinterpret_cast<T*>(workspace + bytes) : nullptr;
    bytes += Cores::whole_lines(count * sizeof(T));
    return data;
  }
};

}  // namespace qflint::kernels::simd
