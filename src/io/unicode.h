#pragma once

#include <string>
#include <string_view>

namespace qflint {

/// A text file's contents as UTF-8, with no byte-order mark and with \n for every line ending.
/// UTF-16 is recognised by that mark, or by the zero byte of its first character. `name` is for
/// messages.
std::string to_utf8(std::string_view bytes, const std::string& name);

}  // namespace qflint
