#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace qflint {

/// Settings' keys are compared in any letter case. But inside a table of this name they are some
/// other program's, and are kept verbatim.
inline constexpr std::string_view verbatim_table = "kwargs";

/// What TOML and JSON have in common, with the place that it was read from.
struct Value {
  struct Member;
  using List = std::vector<Value>;
  using Table = std::vector<Member>;  ///< In order.

  std::variant<Table, List, bool, std::int64_t, double, std::string> data;
  std::string origin = {};  ///< "run.toml:12", or empty.
  bool overrides = false;   ///< Whether it was laid over a document, as by --set.

  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&data);
  }

  /// The member of a table at a dotted key, in any letter case; or null. `verbatim` says that this
  /// table is inside a verbatim one, or is one.
  [[nodiscard]] const Value* find(std::string_view key, bool verbatim = false) const;

  /// Sets the member at a dotted key, and makes the tables on the way. Refuses to make one in place
  /// of a value.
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

/// A table's values under their dotted keys, in order. An empty table counts as a value.
Value::Table leaves(const Value& table, bool verbatim = false);

/// Whether a dotted key names a verbatim table, or something inside one.
bool ends_in_verbatim_table(std::string_view key);

/// One part of a key as TOML writes it: in quotes, if it needs them.
std::string spell_key(const std::string& key);

/// A value as TOML writes it on one line.
std::string to_string(const Value& value);

}  // namespace qflint
