// String helpers for messages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace qflint {

/// "7.06 GB", in powers of 1,000.
std::string format_bytes(double bytes);

std::string join(std::span<const std::string> items, std::string_view separator);

/// "84x84x3".
std::string format_shape(std::span<const int> shape);
std::string format_shape(std::span<const std::int64_t> shape);

/// "a, b or c".
std::string format_choices(std::span<const std::string> choices);

/// Lower case with '-' as '_': the form in which keys and names are compared.
std::string fold(std::string_view name);

/// " (did you mean 'x'?)" if a known name is near `name`; otherwise nothing.
std::string suggestion(std::string_view name, std::span<const std::string> known);

/// `text` without the white space at its ends.
std::string_view trim(std::string_view text);

/// `text` as valid UTF-8 with its control characters escaped, so that it cannot drive a terminal.
std::string printable(std::string_view text);

}  // namespace qflint
