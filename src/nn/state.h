// Helpers that save and load networks, frames and device memory through an Archive.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/archive.h"
#include "kernels/buffer.h"
#include "nn/frames.h"
#include "nn/network.h"

namespace qflint {

/// Saves or loads a block as PyTorch's tensors: `layers.0.weight`, ... or, for several actors or
/// critics, `0.layers.0.weight`, ...
void visit_weights(const Archive& archive, const Network& network, std::vector<float>& block);

/// The safetensors type of a frame's elements.
std::string tensor_type(const ValueShape& frame);

/// Refuses stored frames that no Preprocessor could have made. `name` is their tensor's name.
void check_frames(const Archive& archive, std::string_view name, const Frames& frames,
                  std::span<const std::byte> bytes);

/// Lets `visit` see or change the one value of a buffer.
template <class T, class Visit>
void visit_on_host(kernels::Buffer<T>& buffer, Visit visit) {
  T value = buffer.get();
  visit(value);
  buffer.set(value);
}

inline void visit_counter(const Archive& archive, std::string_view name,
                          kernels::Buffer<std::uint64_t>& counter) {
  visit_on_host(counter, [&](std::uint64_t& count) { archive.number(name, count); });
}

inline void visit_floats(const Archive& archive, std::string_view name,
                         kernels::Buffer<float> buffer) {
  std::vector<float> values = buffer.to_vector();
  archive.array(name, values);
  buffer.upload(values);
}

/// Reinterprets bytes as an array of T. They must be aligned for it.
template <class T>
std::span<const T> view_as(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

}  // namespace qflint
