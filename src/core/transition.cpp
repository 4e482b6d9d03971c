#include "qflint/transition.hpp"

#include <algorithm>

#include "core/require.h"
#include "core/space.h"

namespace qflint {

Observation Observation::of_parts(std::span<const Part> parts) {
  Observation joined;
  joined.bytes_ = std::as_bytes(parts);
  joined.type_ = ElementType::parts;
  return joined;
}

Observation Observation::with_mask(std::span<const std::uint8_t> mask) const {
  Observation masked = *this;
  masked.mask_ = mask;
  return masked;
}

Observation Observation::with_shape(std::span<const int> shape) const {
  require(shape.size() <= max_dimensions, "an observation has at most {} dimensions, not {}",
          max_dimensions, shape.size());
  Observation shaped = *this;
  std::copy(shape.begin(), shape.end(), shaped.shape_.begin());
  shaped.dimensions_ = shape.size();
  return shaped;
}

Observation Observation::with_shape(std::initializer_list<int> shape) const {
  return with_shape(std::span(shape.begin(), shape.size()));
}

std::span<const float> Observation::floats() const {
  require(type_ == ElementType::float32, "this observation holds {}, not floats", name(type_));
  return {reinterpret_cast<const float*>(bytes_.data()), bytes_.size() / sizeof(float)};
}

std::span<const std::uint8_t> Observation::pixels() const {
  require(type_ == ElementType::uint8, "this observation holds {}, not bytes", name(type_));
  return {reinterpret_cast<const std::uint8_t*>(bytes_.data()), bytes_.size()};
}

std::string_view Observation::text() const {
  require(type_ == ElementType::text, "this observation holds {}, not text", name(type_));
  return {reinterpret_cast<const char*>(bytes_.data()), bytes_.size()};
}

std::span<const Part> Observation::parts() const {
  require(type_ == ElementType::parts, "this observation holds {}, not parts", name(type_));
  return {reinterpret_cast<const Part*>(bytes_.data()), bytes_.size() / sizeof(Part)};
}

}  // namespace qflint
