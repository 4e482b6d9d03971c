// With -fsanitize=thread a compiler calls one of these before every access to memory. A program
// that has them in place of ThreadSanitizer's own library can count its kernels' traffic.
#include <algorithm>

#include "simt/traffic.h"

namespace {

/// A GPU moves at most 16 bytes in an instruction, and no more than they are aligned to.
void note(const char* site, const char* address, std::size_t bytes, bool writes) {
  const std::size_t width = bytes % 16 == 0 ? 16 : bytes % 4 == 0 && bytes != 8 ? 4 : bytes;
  for (std::size_t done = 0; done < bytes; done += width) {
    simt::note_access(site, address + done, std::min<std::size_t>(width, 16), writes);
  }
}

}  // namespace

#define SIMT_CALLER static_cast<const char*>(__builtin_return_address(0))
#define SIMT_HOOKS(bytes)                                                          \
  void __tsan_read##bytes(const char* at) { note(SIMT_CALLER, at, bytes, false); } \
  void __tsan_write##bytes(const char* at) { note(SIMT_CALLER, at, bytes, true); }

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
SIMT_HOOKS(1)
SIMT_HOOKS(2)
SIMT_HOOKS(4)
SIMT_HOOKS(8)
SIMT_HOOKS(16)
void __tsan_read_range(const char* at, std::size_t bytes) { note(SIMT_CALLER, at, bytes, false); }
void __tsan_write_range(const char* at, std::size_t bytes) { note(SIMT_CALLER, at, bytes, true); }

void __tsan_init() {}
void __tsan_vptr_update(void* /*pointer*/, void* /*value*/) {}
}
// NOLINTEND(readability-identifier-naming)
