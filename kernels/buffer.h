#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "kernels/device.h"

namespace qflint::kernels {

/// An array in device memory, zeroed at first. The host passes `data()` on, but never reads it.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Device& device, std::size_t size)
      : device_(&device), memory_(device.allocate(size * sizeof(T))), size_(size) {}
  Buffer(Buffer&&) noexcept = default;
  Buffer& operator=(Buffer&&) noexcept = default;
  ~Buffer() = default;

  /// Null if the buffer is empty, which is how operations are told to leave something out.
  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// A view of some of the elements, which keeps the whole allocation alive.
  [[nodiscard]] Buffer part(std::size_t start, std::size_t size) const {
    Buffer part;
    part.device_ = device_;
    part.memory_ = {memory_, data() + start};
    part.size_ = size;
    return part;
  }

  /// These copy the first `values.size()` elements.
  void upload(std::span<const T> values) {
    if (!values.empty()) device_->upload(data(), values.data(), values.size_bytes());
  }
  void download(std::span<T> values) const {
    if (!values.empty()) device_->download(values.data(), data(), values.size_bytes());
  }

  [[nodiscard]] std::vector<T> to_vector() const {
    std::vector<T> values(size_);
    download(values);
    return values;
  }

  /// Zeroes the buffer, a megabyte at a time.
  void clear() {
    const std::vector<T> zeros(std::min(size_, (1 << 20) / sizeof(T)), T{});
    for (std::size_t done = 0; done < size_; done += zeros.size()) {
      device_->upload(data() + done, zeros.data(),
                      std::min(zeros.size(), size_ - done) * sizeof(T));
    }
  }

  /// `set` and `get` are for a buffer with one element.
  void set(const T& value) { upload({&value, 1}); }
  [[nodiscard]] T get() const {
    T value;
    download({&value, 1});
    return value;
  }

 private:
  Device* device_ = nullptr;
  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
};

}  // namespace qflint::kernels
