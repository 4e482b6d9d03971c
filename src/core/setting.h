// A setting is declared once, as an entry that points at its field. Parsing, checking, writing and
// the reference page all walk the same entries.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/value.h"

namespace qflint {

/// The numbers that a setting may take.
struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool low_excluded = false;
  bool high_excluded = false;
};

/// A condition on another setting, which must hold for this setting to have any effect.
struct Condition {
  std::string key;   ///< "replay.sampler"
  std::string text;  ///< "is proportional"
  std::function<bool()> holds = {};
};

struct Setting {
  std::string key;      ///< The full dotted key: "replay.capacity".
  std::string help;     ///< A sentence or two.
  std::string allowed;  ///< "a whole number from 1 to 4096"
  std::function<Value()> get;
  std::function<void(const Value&)> set;  ///< Refuses a value that is not allowed.
  std::vector<Condition> conditions = {};

  /// The first condition that does not hold now, or null.
  [[nodiscard]] const Condition* unmet() const;
};

/// Declarations of some settings. They point into a struct, and must not outlive it.
class Settings {
 public:
  void add(std::string key, bool& field, std::string help);
  void add(std::string key, std::string& field, std::string help);
  void add(std::string key, int& field, Range range, std::string help);
  void add(std::string key, std::int64_t& field, Range range, std::string help);
  void add(std::string key, double& field, Range range, std::string help);

  /// A list of up to `most` whole numbers. A lone number is taken as a list of one.
  void add(std::string key, std::vector<int>& field, Range range, std::size_t most,
           std::string help);

  /// A list of up to `most` finite numbers.
  void add(std::string key, std::vector<float>& field, std::size_t most, std::string help);

  /// A list of up to `most` strings. A lone string is taken as a list of one.
  void add(std::string key, std::vector<std::string>& field, std::size_t most, std::string help);

  /// A list of up to `most` tables, whose keys the caller reads and checks.
  void add_tables(std::string key, std::size_t most, std::string help, std::function<Value()> get,
                  std::function<void(const Value::List&)> set);

  /// An enumeration, with the names of its values in order.
  template <class Enum>
  void add_choice(std::string key, Enum& field, std::vector<std::string> names, std::string help) {
    add_choice(
        std::move(key), std::move(names), std::move(help),
        [&field] { return static_cast<std::size_t>(field); },
        [&field](std::size_t index) { field = static_cast<Enum>(index); });
  }

  /// One of `names`, which `get` and `set` see as an index.
  void add_choice(std::string key, std::vector<std::string> names, std::string help,
                  std::function<std::size_t()> get, std::function<void(std::size_t)> set);

  /// A list of up to `most` tables, each declared by `declare`.
  template <class Record>
  void add_records(std::string key, std::vector<Record>& field, std::size_t most,
                   Settings (*declare)(Record&), std::string help) {
    add_records(
        std::move(key), most, std::move(help), [&field] { return field.size(); },
        [&field](std::size_t size) { field.assign(size, Record{}); },
        [&field, declare](std::size_t index) { return declare(field[index]); });
  }

  /// A table with any keys.
  void add_table(std::string key, std::string help, std::function<Value()> get,
                 std::function<void(const Value&)> set);

  /// Declares that the settings at these keys, or in these tables, apply only if `condition` holds.
  void only_if(std::initializer_list<std::string_view> keys, const Condition& condition);

  /// Adds the declarations of `inner`, with the prefix `table.` unless `table` is empty.
  void nest(const std::string& table, Settings inner);

  [[nodiscard]] const std::vector<Setting>& entries() const { return entries_; }

  /// The entry for a dotted key, in any letter case; or null.
  [[nodiscard]] const Setting* find(std::string_view key) const;

  /// Sets each key of a table. An unknown key or a bad value is refused, with where it came from.
  void read(const Value& table) const;
  /// The same, for a table that messages call `name`.
  void read(const Value& table, const std::string& name) const;

  /// After `read`, refuses a key of the table that has no effect, given the others.
  void refuse_unused(const Value& table) const;

  /// All the current values, as nested tables.
  [[nodiscard]] Value write() const;

  /// Like `write`, but only the settings whose conditions hold.
  [[nodiscard]] Value write_used() const;

  /// Validates the current values as `read` would. This is for values that were set from C++.
  void check() const;

 private:
  void add_records(std::string key, std::size_t most, std::string help,
                   std::function<std::size_t()> size, std::function<void(std::size_t)> reset,
                   std::function<Settings(std::size_t)> declare);

  std::vector<Setting> entries_;
};

/// Refuses a setting that has no effect, because `condition` does not hold.
[[noreturn]] void refuse_unmet(const Value::Member& given, const Condition& condition);

}  // namespace qflint
