#include "core/observation_copy.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/parts.h"
#include "core/require.h"
#include "core/space.h"

namespace qflint {
namespace {

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// The size of each part, or of the whole observation if it is a single array.
std::vector<std::size_t> sizes_in_bytes(const ObservationSpace& space, std::size_t text_bytes) {
  const auto bytes_of = [&](const auto& some) {
    return some.type == ElementType::text ? text_bytes
                                          : size_of(some.shape) * element_bytes(some.type);
  };
  if (space.type != ElementType::parts) return {bytes_of(space)};
  std::vector<std::size_t> sizes(space.parts.size());
  std::ranges::transform(space.parts, sizes.begin(), bytes_of);
  return sizes;
}

}  // namespace

ObservationCopy::ObservationCopy(const ObservationSpace& space, std::size_t text_bytes,
                                 std::size_t mask_size)
    : parts_(space.parts.size()), mask_(mask_size) {
  for (const std::size_t bytes : sizes_in_bytes(space, text_bytes))
    values_.emplace_back(bytes / sizeof(float) + 1);
}

Observation ObservationCopy::keep_bytes(std::size_t index, ElementType type,
                                        std::span<const std::byte> bytes) {
  if (index >= values_.size()) values_.resize(index + 1);
  std::vector<float>& words = values_[index];
  if (bytes.size() >= words.size() * sizeof(float)) words.resize(bytes.size() / sizeof(float) + 1);
  const std::span kept = std::as_writable_bytes(std::span(words)).first(bytes.size());
  std::ranges::copy(bytes, kept.begin());
  require(type != ElementType::parts, "expected values or text, but got an observation of parts");
  if (type == ElementType::text) return as_text(kept);
  if (type == ElementType::float32) return std::span(words.data(), kept.size() / sizeof(float));
  return std::span(reinterpret_cast<const std::uint8_t*>(kept.data()), kept.size());
}

Observation ObservationCopy::keep(const Observation& observation, const ObservationSpace& space) {
  const auto keep_values = [&](std::size_t index, const Observation& values) {
    const Observation kept = keep_bytes(index, values.type(), values.bytes());
    return values.shape().empty() ? kept : kept.with_shape(values.shape());
  };
  mask_.assign(observation.mask().begin(), observation.mask().end());
  if (observation.type() != ElementType::parts) return keep_values(0, observation).with_mask(mask_);

  parts_.clear();
  for (const PartSpace& part : space.parts) {
    const Observation* values = find_part(observation, part.name);
    if (values != nullptr) parts_.push_back({part.name, keep_values(parts_.size(), *values)});
  }
  return Observation::of_parts(parts_).with_mask(mask_);
}

Observation ObservationCopy::restore(std::string_view bytes, std::span<const std::uint8_t> mask,
                                     const ObservationSpace& space) {
  mask_.assign(mask.begin(), mask.end());
  std::span<const std::byte> rest = std::as_bytes(std::span(bytes));
  if (space.type != ElementType::parts) return keep_bytes(0, space.type, rest).with_mask(mask_);

  parts_.clear();
  for (const PartSpace& part : space.parts) {
    std::uint64_t size = 0;
    if (rest.size() < sizeof size) break;
    std::memcpy(&size, rest.data(), sizeof size);
    rest = rest.subspan(sizeof size);
    if (size > rest.size()) break;
    parts_.push_back({part.name, keep_bytes(parts_.size(), part.type, rest.first(size))});
    rest = rest.subspan(size);
  }
  return Observation::of_parts(parts_).with_mask(mask_);
}

std::string to_bytes(const Observation& observation, const ObservationSpace& space) {
  if (observation.type() != ElementType::parts) return std::string(as_text(observation.bytes()));
  std::string bytes;
  for (const PartSpace& part : space.parts) {
    const Observation* values = find_part(observation, part.name);
    if (values == nullptr) break;
    const std::uint64_t size = values->bytes().size();
    bytes.append(as_text(std::as_bytes(std::span(&size, 1)))).append(as_text(values->bytes()));
  }
  return bytes;
}

std::size_t most_bytes(const ObservationSpace& space, std::size_t text_bytes) {
  const std::vector<std::size_t> sizes = sizes_in_bytes(space, text_bytes);
  return std::reduce(sizes.begin(), sizes.end());
}

std::size_t longest_text(const Observation& observation, const ObservationSpace& space) {
  if (observation.type() == ElementType::text) return observation.text().size();
  std::size_t longest = 0;
  for (const PartSpace& part : space.parts) {
    if (part.type != ElementType::text) continue;
    longest = std::max(longest, find_part(observation, part.name)->text().size());
  }
  return longest;
}

}  // namespace qflint
