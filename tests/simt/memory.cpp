#include "simt/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <new>

#include "simt/sanitizers.h"

namespace simt {
namespace {

constexpr std::size_t alignment = 256;
constexpr std::size_t huge_page = std::size_t{2} << 20;

std::size_t with_red_zone(std::size_t bytes) { return (bytes / alignment + 2) * alignment; }

}  // namespace

Memory::Memory(std::size_t capacity) : capacity_(capacity) {
  void* pages = mmap(nullptr, capacity + 2 * huge_page, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  start_ = static_cast<std::byte*>(pages);
  start_ += -reinterpret_cast<std::uintptr_t>(pages) % huge_page;
  // Protecting memory takes time for every page that is resident, so few large ones are better.
  madvise(start_, capacity, MADV_HUGEPAGE);
  ASAN_POISON_MEMORY_REGION(start_, alignment);
}

void* Memory::allocate(std::size_t bytes) {
  if (bytes > capacity_) return nullptr;
  const std::size_t span = with_red_zone(bytes);
  std::size_t offset = alignment;
  for (const auto& [block, size] : blocks_) {
    if (start_ + offset + span <= block) break;
    offset = block - start_ + with_red_zone(size);
  }
  if (offset + span > capacity_) return nullptr;

  std::byte* block = start_ + offset;
  blocks_.emplace(block, bytes);
  used_ += bytes;
  high_water_ = std::max(high_water_, ((offset + span) / huge_page + 1) * huge_page);
  set_accessible(true);
  ASAN_UNPOISON_MEMORY_REGION(block, span);
  std::memset(block, 0xFF, span);
  ASAN_POISON_MEMORY_REGION(block + bytes, span - bytes);
  set_accessible(false);
  return block;
}

bool Memory::free(void* pointer) {
  const auto found = blocks_.find(static_cast<std::byte*>(pointer));
  if (found == blocks_.end()) return false;
  ASAN_POISON_MEMORY_REGION(pointer, found->second);
  used_ -= found->second;
  blocks_.erase(found);
  if (blocks_.empty()) {
    madvise(start_, high_water_, MADV_DONTNEED);
    high_water_ = 0;
  }
  return true;
}

bool Memory::holds(const void* pointer, std::size_t bytes) const {
  const auto* first = static_cast<const std::byte*>(pointer);
  auto block = blocks_.upper_bound(first);
  if (block == blocks_.begin()) return false;
  --block;
  return first + bytes <= block->first + block->second;
}

void Memory::set_accessible(bool accessible) {
  if (mprotect(start_, high_water_, accessible ? PROT_READ | PROT_WRITE : PROT_NONE) != 0) {
    throw std::bad_alloc();
  }
}

void spoil_floats(float* to, int count) {
  for (int i = 0; i < count; ++i) to[i] = std::numeric_limits<float>::quiet_NaN();
}

void copy_floats(float* to, const float* from, int count) {
  for (int i = 0; i < count; ++i) to[i] = from != nullptr ? from[i] : 0;
}

}  // namespace simt
