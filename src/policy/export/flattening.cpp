#include "policy/export/flattening.h"

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "core/require.h"
#include "io/json.h"

namespace qflint {
namespace {

/// A Box, or one component of a discrete space.
struct SpaceEntry {
  std::string name;
  std::int64_t size = 1;   ///< The number of values in a Box.
  std::int64_t count = 0;  ///< The number of values that a discrete component can take.
  std::int64_t start = 0;  ///< The lowest of those.
};

template <class T>
const T& expect_type(const Value* value) {
  require(value != nullptr && value->as<T>() != nullptr, "the note on the spaces is malformed");
  return *value->as<T>();
}

/// Small enough that sums and products of two cannot overflow.
std::int64_t small_integer(std::int64_t number) {
  require(number >= INT32_MIN && number <= INT32_MAX, "the note on the spaces is out of range");
  return number;
}

std::int64_t integer_at(const Value& layout, std::string_view key, std::size_t index) {
  const auto& list = expect_type<Value::List>(layout.find(key));
  return small_integer(expect_type<std::int64_t>(index < list.size() ? &list[index] : nullptr));
}

/// Appends the entries of a layout, as python/qflint/_layouts.py writes it.
void list_entries(const Value& layout, const std::string& name, bool of_observation,
                  std::vector<SpaceEntry>& entries) {
  const auto length = [&](const char* key) {
    return expect_type<Value::List>(layout.find(key)).size();
  };
  const auto& kind = expect_type<std::string>(layout.find("layout"));
  if (kind == "Group") {
    require(length("keys") == length("parts"), "the note on the spaces is malformed");
    for (std::size_t i = 0; i < length("keys"); ++i) {
      list_entries(
          expect_type<Value::List>(layout.find("parts"))[i],
          fmt::format("{}[{}]", name, to_string(expect_type<Value::List>(layout.find("keys"))[i])),
          of_observation, entries);
    }
  } else if (kind == "Choice" && !(of_observation && expect_type<bool>(layout.find("binary")))) {
    for (std::size_t i = 0; i < length("counts"); ++i) {
      entries.push_back({.name = length("shape") == 0 ? name : fmt::format("{}.flat[{}]", name, i),
                         .count = integer_at(layout, "counts", i),
                         .start = integer_at(layout, "starts", i)});
    }
  } else {
    SpaceEntry& box = entries.emplace_back(SpaceEntry{name});
    for (std::size_t i = 0; i < length("shape"); ++i)
      box.size = small_integer(box.size * integer_at(layout, "shape", i));
  }
}

/// The entry's name, counted from 0.
std::string from_zero(const SpaceEntry& entry) {
  if (entry.start == 0) return entry.name;
  return fmt::format("{} {} {}", entry.name, entry.start > 0 ? '-' : '+', std::abs(entry.start));
}

/// The entries lie end to end. In an observation, the discrete ones are one-hot.
void describe_vector(std::string_view vector, const std::vector<SpaceEntry>& entries, bool one_hot,
                     std::vector<std::string>& lines) {
  if (entries.size() == 1 && entries[0].count == 0) return;
  std::int64_t first = 0;
  for (const SpaceEntry& entry : entries) {
    const bool encoded = one_hot && entry.count > 0;
    const std::int64_t size = encoded ? entry.count : entry.size;
    const std::string range =
        size == 1 ? fmt::format("{}", first) : fmt::format("{}..{}", first, first + size - 1);
    lines.push_back(fmt::format("{}[{}]: {}", vector, range,
                                encoded ? "one_hot(" + from_zero(entry) + ")" : from_zero(entry)));
    first += size;
  }
}

/// The entries are the digits of one number, and the last varies fastest.
void describe_digits(const std::vector<SpaceEntry>& entries, std::int64_t combinations,
                     std::vector<std::string>& lines) {
  if (entries.size() == 1 && entries[0].start == 0) return;
  for (const SpaceEntry& entry : entries) {
    require(entry.count > 0, "the note on the spaces does not fit the actions");
    combinations /= entry.count;
    lines.push_back(
        fmt::format("action / {} % {}: {}", combinations, entry.count, from_zero(entry)));
  }
}

}  // namespace

std::vector<std::string> describe_flattening(const PolicyModel& model) try {
  const auto note = model.notes.find("spaces");
  if (note == model.notes.end()) return {};
  const Value layouts = parse_json(note->second);
  const auto entries_of = [&](std::size_t index) {
    const auto& both = expect_type<Value::List>(&layouts);
    require(both.size() == 2, "the note on the spaces is malformed");
    std::vector<SpaceEntry> entries;
    list_entries(both[index], index == 0 ? "obs" : "act", index == 0, entries);
    return entries;
  };
  std::vector<std::string> lines;
  if (model.settings.observation.type == ElementType::float32)
    describe_vector("observation", entries_of(0), true, lines);
  if (model.settings.action.count > 0) {
    describe_digits(entries_of(1), model.settings.action.count, lines);
  } else {
    describe_vector("action", entries_of(1), false, lines);
  }
  return lines;
} catch (const InputError&) {
  return {};  // A note is free text, and one that Python did not write describes nothing.
}

}  // namespace qflint
