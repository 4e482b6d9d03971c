#pragma once

#include <cstddef>

#include "kernels/simd/kernels.h"

namespace qflint::kernels::simd {

/// Hands out the workspace in turn. With none, it only adds up what would be needed.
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
