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

/// What another setting must be for one to have any effect.
struct Condition {
  std::string key;   ///< "replay.sampler"
  std::string text;  ///< "is proportional"
  std::function<bool()> holds = {};
};

struct Setting {
  std::string key;      ///< With its tables: "replay.capacity".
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

  /// A list of up to `most` texts. A lone text is taken as a list of one.
  void add(std::string key, std::vector<std::string>& field, std::size_t most, std::string help);

  /// A list of up to `most` tables, whose keys are the caller's to read and to check.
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

  /// A choice among names, by its index.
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

  /// Says when the settings at these keys, or in these tables, have any effect.
  void only_if(std::initializer_list<std::string_view> keys, const Condition& condition);

  /// Takes over other declarations, inside `table` unless that is empty.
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

  /// All the present values, as nested tables.
  [[nodiscard]] Value write() const;

  /// Those that have an effect.
  [[nodiscard]] Value write_used() const;

  /// Refuses present values that `read` would refuse: those set from C++.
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
