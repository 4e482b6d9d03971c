#pragma once

#include <cstddef>
#include <cstring>

namespace qflint::kernels::eigen {

/// memcpy, with inline copies for 4 to 32 bytes, where the call would cost more than the copying.
struct CopyBytes {
  void operator()(void* destination, const void* source, std::size_t bytes) const {
    const auto* from = static_cast<const std::byte*>(source);
    auto* to = static_cast<std::byte*>(destination);
    const auto both_ends = [&](std::size_t size) {  // The two copies may overlap.
      std::memcpy(to, from, size);
      std::memcpy(to + bytes - size, from + bytes - size, size);
    };
    if (bytes >= 16 && bytes <= 32) return both_ends(16);
    if (bytes >= 8 && bytes < 16) return both_ends(8);
    if (bytes >= 4 && bytes < 8) return both_ends(4);
    if (bytes > 0) std::memcpy(to, from, bytes);
  }
};

}  // namespace qflint::kernels::eigen
