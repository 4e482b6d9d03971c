#pragma once

#include <cstddef>
#include <map>

namespace simt {

/// Device memory: one range of addresses, which faults unless a kernel or a copy is running.
class Memory {
 public:
  explicit Memory(std::size_t capacity);

  /// Full of NaN, aligned to 256 bytes and with red zones for ASan. Null if there is no room.
  void* allocate(std::size_t bytes);
  /// False if it was not allocated.
  bool free(void* pointer);

  [[nodiscard]] const std::byte* start() const { return start_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] std::size_t used() const { return used_; }
  /// Whether the bytes lie within one allocation.
  [[nodiscard]] bool holds(const void* pointer, std::size_t bytes) const;

  void set_accessible(bool accessible);

 private:
  std::byte* start_;
  std::size_t capacity_;
  std::size_t used_ = 0;
  std::size_t high_water_ = 0;
  std::map<const std::byte*, std::size_t> blocks_;
};

/// The two halves of an asynchronous copy, where TSan can see them. A null source is zeros.
void spoil_floats(float* to, int count);
void copy_floats(float* to, const float* from, int count);

}  // namespace simt
