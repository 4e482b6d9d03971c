#include "nn/value_shape.h"

#include <fmt/core.h>

namespace qflint {

std::string to_string(const ValueShape& shape) {
  if (shape.image) return fmt::format("{}x{}x{}", shape.height, shape.width, shape.depth());
  if (shape.is_sequence()) return fmt::format("{} words x {}", shape.width, shape.channels);
  return fmt::format("{}{}", shape.size(), shape.type == ElementType::text ? " words" : "");
}

}  // namespace qflint
