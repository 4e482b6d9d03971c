#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "kernels/buffer.h"
#include "kernels/math/round.h"

namespace qflint {

/// Several arrays packed into one buffer on the host and one on a device, so that a single upload
/// copies them all.
class Message {
 public:
  /// An array's location in the buffer.
  template <class T>
  struct Field {
    std::size_t offset = 0;
    std::size_t size = 0;
  };

  /// Every field is added before `allocate`, and each starts on a cache line.
  template <class T>
  Field<T> add(std::size_t size) {
    const Field<T> field = {kernels::round_up(bytes_, 64), size};
    bytes_ = field.offset + size * sizeof(T);
    return field;
  }

  void allocate(kernels::Device& device) {
    host_.resize(bytes_);
    device_ = {device, bytes_};
  }

  template <class T>
  [[nodiscard]] std::span<T> on_host(Field<T> field) {
    return {reinterpret_cast<T*>(host_.data() + field.offset), field.size};
  }
  template <class T>
  [[nodiscard]] T* on_device(Field<T> field) const {
    return reinterpret_cast<T*>(device_.data() + field.offset);
  }

  /// Uploads the fields up to and including `last`.
  template <class T>
  void upload_through(Field<T> last) {
    device_.upload(std::span(host_).first(last.offset + last.size * sizeof(T)));
  }

 private:
  std::size_t bytes_ = 0;
  std::vector<std::byte> host_;
  kernels::Buffer<std::byte> device_;
};

}  // namespace qflint
