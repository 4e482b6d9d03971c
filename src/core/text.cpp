#include "core/text.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <numeric>

namespace qflint {
namespace {

/// Levenshtein's distance, one row of the table at a time.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string_view last_part(std::string_view key) { return key.substr(key.rfind('.') + 1); }

/// Whether `name` is `stem` and then "_...", as "hidden_sizes" extends "hidden".
bool extends(std::string_view name, std::string_view stem) {
  return name.starts_with(stem) && name.substr(stem.size()).starts_with('_');
}

}  // namespace

std::string format_bytes(double bytes) {
  if (bytes < 1000) return fmt::format("{:.0f} bytes", bytes);
  for (const char* unit : {"kB", "MB", "GB", "TB"}) {
    bytes /= 1000;
    if (bytes < 999.5) return fmt::format("{:.3g} {}", bytes, unit);
  }
  return fmt::format("{:.0f} TB", bytes);
}

// These loops stand in for fmt::join, which would add 25 kB to the policy library.
std::string join(std::span<const std::string> items, std::string_view separator) {
  std::string joined;
  for (const std::string& item : items)
    joined.append(&item == items.data() ? "" : separator) += item;
  return joined;
}

std::string format_shape(std::span<const int> shape) {
  return format_shape(std::vector<std::int64_t>(shape.begin(), shape.end()));
}

std::string format_shape(std::span<const std::int64_t> shape) {
  std::string text;
  for (const std::int64_t size : shape) text += fmt::format("{}{}", text.empty() ? "" : "x", size);
  return text;
}

std::string format_choices(std::span<const std::string> choices) {
  if (choices.size() < 2) return choices.empty() ? "" : choices[0];
  return join(choices.first(choices.size() - 1), ", ") + " or " + choices.back();
}

std::string fold(std::string_view name) {
  std::string folded(name);
  for (char& letter : folded) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    if (letter == '-') letter = '_';
  }
  return folded;
}

std::string suggestion(std::string_view name, std::span<const std::string> known) {
  const std::string typed = fold(name.substr(0, 100));
  const std::string* nearest = nullptr;
  std::size_t best = std::max<std::size_t>(2, last_part(typed).size() / 3) + 1;
  for (const std::string& candidate : known) {
    const std::string folded = fold(candidate);
    // A key in the wrong table counts as one more edit, and an extra or missing word as two.
    std::size_t distance = std::min(edit_distance(typed, folded),
                                    edit_distance(last_part(typed), last_part(folded)) + 1);
    if (extends(last_part(typed), last_part(folded)) ||
        extends(last_part(folded), last_part(typed))) {
      distance = std::min<std::size_t>(distance, 2);
    }
    if (distance < best) {
      best = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? fmt::format(" (did you mean '{}'?)", *nearest) : "";
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    utf8proc_int32_t code = -1;
    const utf8proc_ssize_t bytes = utf8proc_iterate(
        reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    const bool plain = bytes > 0 && code >= 0x20 && (code < 0x7f || code >= 0xa0) &&
                       code != 0xfffe && code != 0xffff;  // XML forbids these two.
    shown += plain ? std::string(text.substr(0, bytes))
                   : fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(plain ? bytes : 1);
  }
  return shown;
}

}  // namespace qflint
