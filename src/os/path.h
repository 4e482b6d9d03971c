#pragma once

#include <filesystem>
#include <string_view>

namespace qflint::os {

/// Makes a path from UTF-8, the encoding of all text here. On Windows, a path that is constructed
/// straight from a std::string assumes another encoding.
inline std::filesystem::path path_of(std::string_view text) {
  return std::u8string_view(reinterpret_cast<const char8_t*>(text.data()), text.size());
}

}  // namespace qflint::os
