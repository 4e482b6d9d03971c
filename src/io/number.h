#pragma once

#include <optional>
#include <string_view>

namespace qflint {

/// Parses the whole of `text` as a number, whatever the locale: 12, +1.5, .5, 1E5 or inf.
std::optional<double> parse_number(std::string_view text);

}  // namespace qflint
