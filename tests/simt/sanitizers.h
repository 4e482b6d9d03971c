// What the sanitizers must be told about fibers and hand-made heaps. Without them these do nothing.
#pragma once

#include <sanitizer/asan_interface.h>

#ifdef SIMT_TSAN
#include <sanitizer/tsan_interface.h>
#endif

namespace simt {

/// Everything before release(p) happens before everything after a later acquire(p).
#ifdef SIMT_TSAN
inline void release(void* point) { __tsan_release(point); }
inline void acquire(void* point) { __tsan_acquire(point); }
#else
inline void release(void* /*point*/) {}
inline void acquire(void* /*point*/) {}
#endif

}  // namespace simt
