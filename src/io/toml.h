#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "core/value.h"

namespace qflint {

inline constexpr std::size_t max_toml_bytes = 1'000'000;

/// Each value's origin is "name:line". The text is UTF-8, or UTF-16 as Windows editors save it.
/// Keys that differ only in spelling are one key, and are refused if given twice.
Value parse_toml(std::string_view text, const std::string& name);

/// Refuses a file of more than 1 MB, and one that sets nothing, such as a failed download leaves.
Value read_toml(const std::filesystem::path& path);

/// One value as it is typed on a command line, where text needs no quotes.
Value parse_toml_value(std::string_view text, const std::string& origin, bool verbatim = false);

/// A table as a document, with a heading for each table inside it.
std::string to_toml(const Value& table);

}  // namespace qflint
