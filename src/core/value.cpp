#include "core/value.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "core/require.h"
#include "core/text.h"

namespace qflint {
namespace {

/// The keys in a verbatim table belong to another program. They are never case-folded, and a dot
/// inside one does not split it.
bool holds_verbatim_keys(std::string_view key) { return fold(key) == verbatim_table; }

/// The first part of a dotted key, and the rest.
struct Split {
  std::string first;
  std::optional<std::string_view> rest;
};

/// In a verbatim table, a part may be in quotes.
Split split(std::string_view key, bool verbatim) {
  Split parts;
  std::size_t end = 0;
  if (verbatim && key.starts_with('"')) {
    for (end = 1; end < key.size() && key[end] != '"'; ++end) {
      if (key[end] == '\\' && end + 1 < key.size()) ++end;
      parts.first += key[end];
    }
    end = std::min(end + 1, key.size());
  }
  const std::size_t dot = key.find('.', end);
  parts.first += key.substr(end, dot - end);
  if (dot != std::string_view::npos) parts.rest = key.substr(dot + 1);
  return parts;
}

/// Quotes a key if need be, so that `split` reads it back as one part.
std::string as_one_part(const std::string& key) {
  if (key.find_first_of(".\"") == std::string::npos) return key;
  std::string quoted = "\"";
  for (const char letter : key) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

template <class Table>
auto find_member(Table& table, std::string_view key, bool verbatim) {
  return std::ranges::find_if(table, [&, folded = fold(key)](const auto& member) {
    return member.key.size() == key.size() &&
           (verbatim ? member.key == key : fold(member.key) == folded);
  });
}

std::string spell(bool flag) { return flag ? "true" : "false"; }
std::string spell(std::int64_t number) { return std::to_string(number); }

/// The shortest digits that read back exactly. ".0" is added if they would read as an integer.
std::string spell(double number) {
  const std::string text = fmt::format("{}", number);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string spell(const std::string& text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += code < 0x20 || code == 0x7f ? fmt::format("\\u{:04X}", code) : std::string(1, letter);
  }
  return quoted + '"';
}

std::string spell(const Value::List& list) {
  std::vector<std::string> items;
  for (const Value& item : list) items.push_back(to_string(item));
  return fmt::format("[{}]", join(items, ", "));
}

std::string spell(const Value::Table& table) {
  std::vector<std::string> items;
  for (const auto& [key, value] : table) items.push_back(spell_key(key) + " = " + to_string(value));
  return fmt::format("{{ {} }}", join(items, ", "));
}

}  // namespace

const Value* Value::find(std::string_view key, bool verbatim) const {
  const auto* table = as<Table>();
  if (table == nullptr) return nullptr;
  const auto [first, rest] = split(key, verbatim);
  const auto member = find_member(*table, first, verbatim);
  if (member == table->end()) return nullptr;
  return rest ? member->value.find(*rest, verbatim || holds_verbatim_keys(first)) : &member->value;
}

void Value::put(std::string_view key, Value value, bool verbatim) {
  if (as<Table>() == nullptr) data = Table();
  auto& table = std::get<Table>(data);
  const auto [first, rest] = split(key, verbatim);
  auto member = find_member(table, first, verbatim);
  if (member == table.end()) member = table.insert(table.end(), {first, {Table(), value.origin}});
  if (!rest) {
    member->value = std::move(value);
    return;
  }
  Value& inner = member->value;
  if (inner.as<Table>() == nullptr) {
    refuse("{}{:.80} is given both as {:.80} and as a table with the key '{:.80}'", place(inner),
           first, to_string(inner), *rest);
  }
  inner.put(*rest, std::move(value), verbatim || holds_verbatim_keys(first));
}

bool ends_in_verbatim_table(std::string_view key) {
  for (std::optional rest = key; rest;) {
    const Split parts = split(*rest, false);
    if (holds_verbatim_keys(parts.first)) return true;
    rest = parts.rest;
  }
  return false;
}

Value::Table leaves(const Value& table, bool verbatim) {
  Value::Table found;
  for (const auto& [name, value] : std::get<Value::Table>(table.data)) {
    const std::string key = verbatim ? as_one_part(name) : name;
    const auto* inner = value.as<Value::Table>();
    if (inner == nullptr || inner->empty()) {
      found.push_back({key, value});
      continue;
    }
    for (Value::Member& leaf : leaves(value, verbatim || ends_in_verbatim_table(key))) {
      found.push_back({fmt::format("{}.{}", key, leaf.key), std::move(leaf.value)});
    }
  }
  return found;
}

std::string spell_key(const std::string& key) {
  const auto is_bare = [](char letter) {
    const int small = letter | 0x20;
    return (small >= 'a' && small <= 'z') || (letter >= '0' && letter <= '9') || letter == '_' ||
           letter == '-';
  };
  return !key.empty() && std::ranges::all_of(key, is_bare) ? key : spell(key);
}

std::string to_string(const Value& value) {
  return std::visit([](const auto& data) { return spell(data); }, value.data);
}

}  // namespace qflint
