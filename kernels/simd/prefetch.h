#pragma once

#include <hwy/cache_control.h>

namespace qflint::kernels::simd {

/// Highway's prefetch is to the first-level cache, where a long stream would evict a tile's rows.
HWY_INLINE void prefetch_to_l2(const void* line) {
#if HWY_COMPILER_MSVC
  hwy::Prefetch(static_cast<const char*>(line));
#else
  __builtin_prefetch(line, 0, 2);
#endif
}

}  // namespace qflint::kernels::simd
