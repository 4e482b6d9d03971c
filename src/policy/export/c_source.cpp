#include "policy/export/c_source.h"

#include <algorithm>

#include "core/require.h"

namespace qflint {
namespace {

constexpr std::size_t max_prefix_length = 32;
constexpr std::size_t line_width = 100;

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

/// Defines a constant array, and gives its name.
template <class T>
std::string add_array(CSource& source, const char* type, const std::string& name,
                      std::span<const T> values) {
  std::string in_c = fmt::format("$_{}", replace_all(name, ".", "_"));
  std::string& code = source.constants;
  code += fmt::format("\nstatic const {} {}[{}] = {{", type, in_c, values.size());
  std::size_t column = line_width;
  for (const T value : values) {
    const std::string element =
        fmt::format(" {},", std::is_integral_v<T> ? fmt::to_string(value) : c_literal(value));
    if (column + element.size() > line_width) {
      code += "\n ";
      column = 1;
    }
    code += element;
    column += element.size();
  }
  code += "\n};\n";
  source.constant_bytes += values.size_bytes();
  return in_c;
}

}  // namespace

std::string c_literal(float value) {
  const std::string digits = fmt::to_string(value);
  return fmt::format("{}{}f", digits, digits.find_first_of(".e") == std::string::npos ? ".0" : "");
}

std::string fill_in(std::string_view code, Blanks blanks) {
  std::string filled(code);
  for (const Blank& blank : blanks) filled = replace_all(filled, blank.name, blank.text);
  return filled;
}

std::string with_prefix(std::string_view code, const std::string& prefix) {
  std::string capitals = prefix;
  for (char& c : capitals) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  const auto is_letter = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_in_name = [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_';
  };
  require(!prefix.empty() && prefix.size() <= max_prefix_length && is_letter(capitals[0]) &&
              std::ranges::all_of(capitals, is_in_name),
          "a prefix is a letter and then up to {} letters, digits and underscores, not '{:.60}'",
          max_prefix_length - 1, prefix);
  return replace_all(replace_all(code, "$", prefix), "@", capitals);
}

std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    if (code < ' ' || code > '~') {
      literal += fmt::format("\\{:03o}", code);  // An octal escape ends after three digits.
      continue;
    }
    const bool trigraph = c == '?' && literal.back() == '?';
    if (c == '"' || c == '\\' || trigraph) literal += '\\';
    literal += c;
  }
  return literal += '"';
}

std::string CSource::constant(const Tensor& tensor) {
  constants += fmt::format("\n// {}", fmt::join(tensor.shape, " x "));
  return add_array<float>(*this, "float", tensor.name, tensor.values);
}

std::string CSource::constant(const std::string& name, std::span<const int> values) {
  return add_array(*this, "int32_t", name, values);
}

std::string CSource::constant(const std::string& name, std::span<const std::int8_t> values) {
  return add_array(*this, "int8_t", name, values);
}

void CSource::define(std::string_view code, Blanks blanks) {
  const std::string filled = fill_in(code, blanks);
  if (definitions.find(filled) == std::string::npos) definitions += filled;
}

std::string CSource::reserve(std::vector<Member>& members, const std::string& name,
                             std::size_t size) {
  const auto member = std::ranges::find(members, name, &Member::name);
  if (member == members.end()) {
    members.push_back({name, size});
  } else {
    member->size = std::max(member->size, size);
  }
  return fmt::format("state->{}", name);
}

std::string CSource::floats(const std::string& name, std::size_t size) {
  return reserve(floats_, name, size);
}

std::string CSource::bytes(const std::string& name, std::size_t size) {
  return reserve(bytes_, name, size);
}

std::string CSource::state_members() const {
  std::string code;
  for (const auto& [name, size] : floats_) code += fmt::format("  float {}[{}];\n", name, size);
  for (const auto& [name, size] : bytes_) code += fmt::format("  uint8_t {}[{}];\n", name, size);
  return code;
}

std::size_t CSource::state_bytes() const {
  std::size_t total = 0;
  for (const Member& member : floats_) total += member.size * sizeof(float);
  for (const Member& member : bytes_) total += member.size;
  return (total + alignof(float) - 1) / alignof(float) * alignof(float);
}

}  // namespace qflint
