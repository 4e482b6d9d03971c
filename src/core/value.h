#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace qflint {

/// Settings' keys are case-insensitive, except inside a table of this name. Those keys belong to
/// another program, and are kept verbatim.
inline constexpr std::string_view verbatim_table = "kwargs";

/// A TOML or JSON value, with the place that it was read from.
struct Value {
  struct Member;
  using List = std::vector<Value>;
  using Table = std::vector<Member>;  ///< Members keep their order.

  std::variant<Table, List, bool, std::int64_t, double, std::string> data;
  std::string origin = {};  ///< "run.toml:12", or empty.
  bool overrides = false;   ///< Whether it overrides a document's value, as --set does.

  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&data);
  }

  /// The member of a table at a dotted key, in any letter case; or null. `verbatim` says that this
  /// table is inside a verbatim one, or is one.
  [[nodiscard]] const Value* find(std::string_view key, bool verbatim = false) const;

  /// Sets the member at a dotted key, creating tables on the way. Refuses to replace an existing
  /// value with such a table.
  void put(std::string_view key, Value value, bool verbatim = false);
};

struct Value::Member {
  std::string key;
  Value value;
};

/// The start of a message about a value: "run.toml:12: ".
inline std::string place(const Value& value) {
  return value.origin.empty() ? "" : value.origin + ": ";
}

/// Flattens a table to its values under dotted keys, in order. An empty table counts as a value.
Value::Table leaves(const Value& table, bool verbatim = false);

/// Whether a dotted key names a verbatim table, or something inside one.
bool ends_in_verbatim_table(std::string_view key);

/// One part of a key as TOML writes it: in quotes, if it needs them.
std::string spell_key(const std::string& key);

/// A value as TOML writes it on one line.
std::string to_string(const Value& value);

}  // namespace qflint
