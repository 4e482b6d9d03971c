#pragma once

#include <filesystem>
#include <string_view>

namespace qflint::os {

/// From UTF-8, which is what all text here is. On Windows, a path that is made straight from a
/// string takes that to be in some other encoding.
inline std::filesystem::path path_of(std::string_view text) {
  return std::u8string_view(reinterpret_cast<const char8_t*>(text.data()), text.size());
}

}  // namespace qflint::os
