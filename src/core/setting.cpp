#include "core/setting.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "core/require.h"
#include "core/text.h"

namespace qflint {
namespace {

/// Thrown by an entry's `set`. `assign`, which knows the full key, turns it into a message.
struct NotAllowed {
  std::string hint = {};
};

std::string describe(Range range) {
  const std::string low = fmt::format("{:.15g}", range.low);
  const std::string high = fmt::format("{:.15g}", range.high);
  const bool has_low = std::isfinite(range.low);
  const bool has_high = std::isfinite(range.high);
  if (has_low && has_high && !range.low_excluded && !range.high_excluded) {
    return " from " + low + " to " + high;
  }
  std::string text;
  if (has_low) text += (range.low_excluded ? " above " : " of at least ") + low;
  if (has_low && has_high) text += " and";
  if (has_high) text += (range.high_excluded ? " below " : " at most ") + high;
  return text;
}

/// A hint for the error message when a string is given in place of a number.
std::string hint_for_number(const std::string& text) {
  if (!text.empty() && text.find_first_not_of("0123456789+-.eE") == std::string::npos)
    return " (remove the quotes)";
  if (text.find(',') != std::string::npos) return " (write 0.5, 100_000 or [64, 64])";
  return "";
}

double real_number(const Value& value, Range range) {
  const auto* whole = value.as<std::int64_t>();
  if (const auto* text = value.as<std::string>()) throw NotAllowed{hint_for_number(*text)};
  if (whole == nullptr && value.as<double>() == nullptr) throw NotAllowed();
  const double x = whole != nullptr ? static_cast<double>(*whole) : *value.as<double>();
  const bool above = range.low_excluded ? x > range.low : x >= range.low;
  const bool below = range.high_excluded ? x < range.high : x <= range.high;
  if (!above || !below) throw NotAllowed();
  return x;
}

/// 1e5 is a whole number, and 1e-5 is not.
std::int64_t whole_number(const Value& value, Range range) {
  const double x = real_number(value, range);
  if (const auto* whole = value.as<std::int64_t>()) return *whole;
  if (x != std::floor(x) || std::abs(x) > 0x1p53) throw NotAllowed();
  return static_cast<std::int64_t>(x);
}

template <class T>
const T& exactly(const Value& value) {
  if (value.as<T>() == nullptr) throw NotAllowed();
  return *value.as<T>();
}

/// A setting for a list of numbers. `Wide` is the type in which a Value holds them.
template <class Wide, class Number>
Setting list_setting(std::string key, std::vector<Number>& field, Range range, std::size_t most,
                     std::string help) {
  constexpr bool whole = std::is_integral_v<Number>;
  const auto get = [&field] {
    Value::List list;
    for (const Wide number : field) list.push_back({number});
    return Value{list};
  };
  const auto set = [&field, range, most](const Value& value) {
    const auto* list = value.as<Value::List>();
    std::vector<Number> numbers;
    for (const Value& item : list != nullptr ? *list : Value::List{value}) {
      numbers.push_back(whole ? static_cast<Number>(whole_number(item, range))
                              : static_cast<Number>(real_number(item, range)));
    }
    if (numbers.size() > most) throw NotAllowed();
    field = numbers;
  };
  return {
      std::move(key), std::move(help),
      fmt::format("a list of up to {} {}numbers{}", most, whole ? "whole " : "", describe(range)),
      get, set};
}

void assign(const Setting& setting, const Value& value) {
  try {
    setting.set(value);
  } catch (const NotAllowed& refusal) {
    refuse("{}{} must be {}, not {:.80}{}", place(value), setting.key, setting.allowed,
           to_string(value), refusal.hint);
  }
}

void read_table(const std::vector<Setting>& entries, const Value::Table& table,
                const std::string& prefix, std::set<std::string>& seen) {
  for (const Value::Member& member : table) {
    const std::string key = prefix + fold(member.key);
    const auto entry = std::ranges::find(entries, key, &Setting::key);
    const auto inside = std::ranges::find_if(
        entries, [&](const Setting& other) { return other.key.starts_with(key + "."); });
    const auto* inner = member.value.as<Value::Table>();

    if (entry != entries.end()) {
      require(seen.insert(key).second, "{}{} is given twice", place(member.value), key);
      assign(*entry, member.value);
    } else if (inner != nullptr && (inside != entries.end() || !inner->empty())) {
      read_table(entries, *inner, key + ".", seen);
    } else if (inside != entries.end()) {
      refuse("{}{} is a table, with keys such as {}", place(member.value), key, inside->key);
    } else {
      std::vector<std::string> keys;
      keys.reserve(entries.size());
      for (const Setting& other : entries) keys.push_back(other.key);
      refuse("{}unknown setting '{:.80}'{}", place(member.value), prefix + member.key,
             suggestion(key, keys));
    }
  }
}

}  // namespace

void Settings::add(std::string key, bool& field, std::string help) {
  entries_.push_back({std::move(key), std::move(help), "true or false",
                      [&field] { return Value{field}; },
                      [&field](const Value& value) { field = exactly<bool>(value); }});
}

void Settings::add(std::string key, std::string& field, std::string help) {
  entries_.push_back({std::move(key), std::move(help), "text", [&field] { return Value{field}; },
                      [&field](const Value& value) { field = exactly<std::string>(value); }});
}

void Settings::add(std::string key, int& field, Range range, std::string help) {
  entries_.push_back({std::move(key), std::move(help), "a whole number" + describe(range),
                      [&field] { return Value{std::int64_t{field}}; },
                      [&field, range](const Value& value) {
                        field = static_cast<int>(whole_number(value, range));
                      }});
}

void Settings::add(std::string key, std::int64_t& field, Range range, std::string help) {
  entries_.push_back({std::move(key), std::move(help), "a whole number" + describe(range),
                      [&field] { return Value{field}; },
                      [&field, range](const Value& value) { field = whole_number(value, range); }});
}

void Settings::add(std::string key, double& field, Range range, std::string help) {
  entries_.push_back({std::move(key), std::move(help), "a number" + describe(range),
                      [&field] { return Value{field}; },
                      [&field, range](const Value& value) { field = real_number(value, range); }});
}

void Settings::add(std::string key, std::vector<int>& field, Range range, std::size_t most,
                   std::string help) {
  entries_.push_back(
      list_setting<std::int64_t>(std::move(key), field, range, most, std::move(help)));
}

void Settings::add(std::string key, std::vector<float>& field, std::size_t most, std::string help) {
  constexpr double largest = std::numeric_limits<float>::max();
  entries_.push_back(
      list_setting<double>(std::move(key), field, {-largest, largest}, most, std::move(help)));
}

void Settings::add(std::string key, std::vector<std::string>& field, std::size_t most,
                   std::string help) {
  const auto get = [&field] {
    Value::List list;
    for (const std::string& text : field) list.push_back({text});
    return Value{list};
  };
  const auto set = [&field, most](const Value& value) {
    const auto* list = value.as<Value::List>();
    std::vector<std::string> texts;
    for (const Value& item : list != nullptr ? *list : Value::List{value}) {
      texts.push_back(exactly<std::string>(item));
    }
    if (texts.size() > most) throw NotAllowed();
    field = std::move(texts);
  };
  entries_.push_back(
      {std::move(key), std::move(help), fmt::format("a list of up to {} texts", most), get, set});
}

void Settings::add_tables(std::string key, std::size_t most, std::string help,
                          std::function<Value()> get, std::function<void(const Value::List&)> set) {
  const auto set_list = [most, set = std::move(set)](const Value& value) {
    const auto& list = exactly<Value::List>(value);
    if (list.size() > most) throw NotAllowed();
    for (const Value& item : list) exactly<Value::Table>(item);
    set(list);
  };
  entries_.push_back({std::move(key), std::move(help),
                      fmt::format("a list of up to {} tables", most), std::move(get), set_list});
}

void Settings::add_choice(std::string key, std::vector<std::string> names, std::string help,
                          std::function<std::size_t()> get, std::function<void(std::size_t)> set) {
  const auto get_name = [names, get = std::move(get)] {
    return get() < names.size() ? Value{names[get()]} : Value{static_cast<std::int64_t>(get())};
  };
  const auto set_name = [names, set = std::move(set)](const Value& value) {
    const std::string name = fold(exactly<std::string>(value));
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) throw NotAllowed{suggestion(name, names)};
    set(found - names.begin());
  };
  entries_.push_back({std::move(key), std::move(help), format_choices(names), get_name, set_name});
}

void Settings::add_table(std::string key, std::string help, std::function<Value()> get,
                         std::function<void(const Value&)> set) {
  const auto set_table = [set = std::move(set)](const Value& value) {
    exactly<Value::Table>(value);
    set(value);
  };
  entries_.push_back({std::move(key), std::move(help), "a table", std::move(get), set_table});
}

void Settings::add_records(std::string key, std::size_t most, std::string help,
                           std::function<std::size_t()> size,
                           std::function<void(std::size_t)> reset,
                           std::function<Settings(std::size_t)> declare) {
  const auto get = [size = std::move(size), declare] {
    Value::List list;
    for (std::size_t i = 0; i < size(); ++i) list.push_back(declare(i).write());
    return Value{list};
  };
  const auto set = [key, reset = std::move(reset),
                    declare = std::move(declare)](const Value::List& list) {
    reset(list.size());
    for (std::size_t i = 0; i < list.size(); ++i) {
      declare(i).read(list[i], fmt::format("{}[{}]", key, i));
    }
  };
  add_tables(std::move(key), most, std::move(help), get, set);
}

void Settings::nest(const std::string& table, Settings inner) {
  for (Setting& entry : inner.entries_) {
    if (!table.empty()) {
      entry.key = table + "." + entry.key;
      for (Condition& condition : entry.conditions) condition.key = table + "." + condition.key;
    }
    entries_.push_back(std::move(entry));
  }
}

void Settings::only_if(std::initializer_list<std::string_view> keys, const Condition& condition) {
  for (Setting& entry : entries_) {
    const auto covers = [&](std::string_view key) {
      return entry.key == key || (entry.key.starts_with(key) && entry.key[key.size()] == '.');
    };
    // A whole table's condition comes before those inside it.
    if (std::ranges::any_of(keys, covers))
      entry.conditions.insert(entry.conditions.begin(), condition);
  }
}

const Setting* Settings::find(std::string_view key) const {
  const auto entry = std::ranges::find(entries_, fold(key), &Setting::key);
  return entry != entries_.end() ? &*entry : nullptr;
}

void Settings::read(const Value& table) const {
  require(table.as<Value::Table>() != nullptr, "{}expected a table of settings", place(table));
  std::set<std::string> seen;
  read_table(entries_, *table.as<Value::Table>(), "", seen);
}

void Settings::read(const Value& table, const std::string& name) const {
  require(table.as<Value::Table>() != nullptr, "{}{} must be a table", place(table), name);
  Settings named;
  named.nest(name, *this);
  std::set<std::string> seen;
  read_table(named.entries_, *table.as<Value::Table>(), name + ".", seen);
}

void Settings::refuse_unused(const Value& table) const {
  for (const Value::Member& given : leaves(table)) {
    const Setting* entry = find(given.key);
    if (entry != nullptr && entry->unmet() != nullptr) refuse_unmet(given, *entry->unmet());
  }
}

Value Settings::write() const {
  Value table;
  for (const Setting& entry : entries_) table.put(entry.key, entry.get());
  return table;
}

Value Settings::write_used() const {
  Value table;
  for (const Setting& entry : entries_) {
    if (entry.unmet() == nullptr) table.put(entry.key, entry.get());
  }
  return table;
}

void Settings::check() const {
  for (const Setting& entry : entries_) assign(entry, entry.get());
}

const Condition* Setting::unmet() const {
  const auto first = std::ranges::find_if_not(
      conditions, [](const Condition& condition) { return condition.holds(); });
  return first != conditions.end() ? &*first : nullptr;
}

void refuse_unmet(const Value::Member& given, const Condition& condition) {
  refuse("{}{} has no effect unless {} {}", place(given.value), fold(given.key), condition.key,
         condition.text);
}

}  // namespace qflint
