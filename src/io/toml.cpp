#include "io/toml.h"

#include <toml++/toml.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <sstream>

#include "core/require.h"
#include "core/text.h"
#include "io/file.h"
#include "io/number.h"
#include "io/unicode.h"

namespace qflint {
namespace {

constexpr int max_depth = 16;
constexpr std::size_t max_keys = 1000;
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

/// TOML treats `seed` and `Seed` as two keys, and a quoted "replay.alpha" as a key outside
/// [replay]. This merges such spellings into one table for each name, in the order of the lines,
/// and refuses a key given twice.
Value join_spellings(const Value& table, bool verbatim) {
  const Value::Table given = leaves(table, verbatim);
  require(given.size() <= max_keys, "{}: there are more than {} keys", table.origin, max_keys);
  Value joined = {Value::Table(), table.origin};
  for (const auto& [key, value] : given) {
    require(std::ranges::count(key, '.') < max_depth, "{}: settings are nested at most {} deep",
            value.origin, max_depth);
    if (const Value* earlier = joined.find(key, verbatim)) {
      refuse("{}: {:.80} is given twice, here and at {}", value.origin, fold(key), earlier->origin);
    }
    joined.put(key, value, verbatim);
  }
  return joined;
}

/// Converts a TOML node to a Value. Its origin is `name`, with the line number if `numbered`.
Value convert(const toml::node& node, const std::string& name, bool numbered, bool verbatim,
              int depth = 0) {
  Value value;
  value.origin = numbered ? fmt::format("{}:{}", name, node.source().begin.line) : name;
  require(depth <= max_depth, "{}: settings are nested at most {} deep", value.origin, max_depth);

  if (const auto* table = node.as_table()) {
    std::multimap<toml::source_position, Value::Member> in_order;
    for (const auto& [key, member] : *table) {
      const bool inside = verbatim || ends_in_verbatim_table(key.str());
      in_order.insert(
          {member.source().begin,
           {std::string(key.str()), convert(member, name, numbered, inside, depth + 1)}});
    }
    Value::Table members;
    for (auto& [position, member] : in_order) members.push_back(std::move(member));
    value = join_spellings({std::move(members), value.origin}, verbatim);
  } else if (const auto* array = node.as_array()) {
    Value::List items;
    for (const toml::node& item : *array)
      items.push_back(convert(item, name, numbered, verbatim, depth + 1));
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
  return line;
}

/// Accepts what people type that is not valid TOML: True, .5, 1., 007, and text with no quotes.
Value read_loosely(std::string_view text, const std::string& origin) {
  if (fold(text) == "true" || fold(text) == "false") return {fold(text) == "true", origin};
  if (const std::optional<double> number = parse_number(text)) return {*number, origin};
  return {std::string(text), origin};
}

/// Suggests the TOML spelling for a line whose value only `read_loosely` accepts.
std::string suggest_spelling(std::string_view line) {
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos) return "";
  const std::string_view typed = trim(line.substr(0, line.find('#', equals)).substr(equals + 1));
  const Value meant = read_loosely(typed, "");
  const bool word = !typed.empty() && std::isalpha(static_cast<unsigned char>(typed[0])) != 0;
  if (meant.as<std::string>() != nullptr && !word) return "";
  try {
    (void)toml::parse(fmt::format("value = {}", typed));
    return "";  // The fault lies elsewhere.
  } catch (const toml::parse_error&) {
    return fmt::format(" (did you mean {:.80}?)", to_string(meant));
  }
}

void write_table(const Value::Table& table, const std::string& path, std::string& text) {
  for (const auto& [key, value] : table) {
    if (value.as<Value::Table>() != nullptr) continue;
    const std::string line = to_string(value);
    const auto* list = value.as<Value::List>();
    const bool item_by_item = list != nullptr && !list->empty() &&
                              (list->front().as<Value::Table>() != nullptr ||
                               std::ranges::count(line, '.') > max_dots_in_a_line / 2);
    text += spell_key(key) + " = " + (item_by_item ? "[" : line) + "\n";
    if (!item_by_item) continue;
    for (const Value& item : *list) text += "  " + to_string(item) + ",\n";
    text += "]\n";
  }
  for (const auto& [key, value] : table) {
    if (const auto* inner = value.as<Value::Table>()) {
      text += fmt::format("\n[{}{}]\n", path, spell_key(key));
      write_table(*inner, path + spell_key(key) + ".", text);
    }
  }
}

}  // namespace

Value parse_toml(std::string_view text, const std::string& name) {
  const std::string utf8 = to_utf8(text, name);
  refuse_endless_keys(utf8, name);
  try {
    return convert(toml::parse(utf8), name, true, false);
  } catch (const toml::parse_error& error) {
    const std::size_t number = error.source().begin.line;
    const std::string line = line_of(utf8, number);
    refuse("{}:{}: cannot read '{:.80}'{}. {}", name, number, line, suggest_spelling(line),
           error.description());
  }
}

Value read_toml(const std::filesystem::path& path) {
  Value document = parse_toml(read_file(path, max_toml_bytes), path.string());
  require(!document.as<Value::Table>()->empty(), "{} holds no settings", path.string());
  return document;
}

Value parse_toml_value(std::string_view text, const std::string& origin, bool verbatim) {
  refuse_endless_keys(text, origin);
  try {
    const toml::table table = toml::parse(fmt::format("value = {}", text));
    if (table.size() == 1) return convert(*table.get("value"), origin, false, verbatim);
  } catch (const toml::parse_error& error) {
    const bool bare_word = text.find_first_of("[{\"") != 0;
    require(bare_word, "{}: cannot read '{:.80}'. {}", origin, text, error.description());
  }
  return read_loosely(text, origin);
}

std::string to_toml(const Value& table) {
  std::string text;
  write_table(std::get<Value::Table>(table.data), "", text);
  return text;
}

}  // namespace qflint
