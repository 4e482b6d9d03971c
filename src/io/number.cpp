#include "io/number.h"

#include <fast_float/fast_float.h>

#include <cmath>

namespace qflint {

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return {};
  // Reject digits that overflow a double to infinity or underflow it to zero.
  const bool has_a_digit = text.find_first_of("123456789") < text.find_first_of("eE");
  if (has_a_digit && (std::isinf(number) || number == 0)) return {};
  return number;
}

}  // namespace qflint
