#include "io/toml.h"

#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "core/require.h"
#include "io/file.h"
#include "io/unicode.h"

namespace qflint {
namespace {

constexpr int max_depth = 16;
constexpr int max_dots_in_a_line = 256;

/// The parser limits nested arrays itself, but recurses once for each part of a dotted key.
void refuse_endless_keys(std::string_view text, const std::string& name) {
  int line = 1;
  int dots = 0;
  for (const char letter : text) {
    if (letter == '\n') {
      ++line;
      dots = 0;
    }
    dots += letter == '.' ? 1 : 0;
    require(dots <= max_dots_in_a_line, "{}:{}: a line has at most {} dots", name, line,
            max_dots_in_a_line);
  }
}

/// `name` is followed by the line number if `numbered`.
Value convert(const toml::node& node, const std::string& name, bool numbered, int depth = 0) {
  Value value;
  value.origin = numbered ? fmt::format("{}:{}", name, node.source().begin.line) : name;
  require(depth <= max_depth, "{}: settings are nested at most {} deep", value.origin, max_depth);

  if (const auto* table = node.as_table()) {
    Value::Table members;
    for (const auto& [key, member] : *table) {
      members.push_back({std::string(key.str()), convert(member, name, numbered, depth + 1)});
    }
    value.data = std::move(members);
  } else if (const auto* array = node.as_array()) {
    Value::List items;
    for (const toml::node& item : *array) items.push_back(convert(item, name, numbered, depth + 1));
    value.data = std::move(items);
  } else if (const auto* flag = node.as_boolean()) {
    value.data = flag->get();
  } else if (const auto* whole = node.as_integer()) {
    value.data = whole->get();
  } else if (const auto* real = node.as_floating_point()) {
    value.data = real->get();
  } else if (const auto* text = node.as_string()) {
    value.data = text->get();
  } else {
    refuse("{}: no setting is a date or a time", value.origin);
  }
  return value;
}

std::string line_of(const std::string& text, std::size_t number) {
  std::istringstream lines(text);
  std::string line;
  while (number-- > 0) std::getline(lines, line);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

void write_table(const Value::Table& table, const std::string& path, std::string& text) {
  for (const auto& [key, value] : table) {
    const auto* list = value.as<Value::List>();
    if (list != nullptr && !list->empty() && list->front().as<Value::Table>() != nullptr) {
      text += key + " = [\n";
      for (const Value& item : *list) text += "  " + to_string(item) + ",\n";
      text += "]\n";
    } else if (value.as<Value::Table>() == nullptr) {
      text += key + " = " + to_string(value) + "\n";
    }
  }
  for (const auto& [key, value] : table) {
    if (const auto* inner = value.as<Value::Table>()) {
      text += fmt::format("\n[{}{}]\n", path, key);
      write_table(*inner, path + key + ".", text);
    }
  }
}

}  // namespace

Value parse_toml(std::string_view text, const std::string& name) {
  const std::string utf8 = to_utf8(text, name);
  refuse_endless_keys(utf8, name);
  try {
    return convert(toml::parse(utf8), name, true);
  } catch (const toml::parse_error& error) {
    const std::size_t line = error.source().begin.line;
    refuse("{}:{}: cannot read '{:.80}'. {}", name, line, line_of(utf8, line), error.description());
  }
}

Value read_toml(const std::filesystem::path& path) {
  Value document = parse_toml(read_file(path, 1'000'000), path.string());
  require(!document.as<Value::Table>()->empty(), "{} holds no settings", path.string());
  return document;
}

Value parse_toml_value(std::string_view text, const std::string& origin) {
  refuse_endless_keys(text, origin);
  // TOML wants a digit before the point, and people do not always type one.
  const std::string zero = text.starts_with('.') ? "0" : "";
  try {
    const toml::table table = toml::parse("value = " + zero + std::string(text));
    if (table.size() == 1) return convert(*table.get("value"), origin, false);
  } catch (const toml::parse_error& error) {
    const bool bare_word = text.find_first_of("[{\"") != 0;
    require(bare_word, "{}: cannot read '{:.80}'. {}", origin, text, error.description());
  }
  return {std::string(text), origin};
}

std::string to_toml(const Value& table) {
  std::string text;
  write_table(std::get<Value::Table>(table.data), "", text);
  return text;
}

}  // namespace qflint
