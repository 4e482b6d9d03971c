#pragma once

#include <cstdint>
#include <string_view>

#include "qflint/counts.hpp"
#include "qflint/settings.hpp"

namespace qflint {

std::int64_t count_of(Unit unit, const Counts& counts);

/// A schedule is a pure function of the counts, so it has no state to save.
double value_at(const Schedule& schedule, const Counts& counts);

/// Refuses a factor that leads away from the end. `name` is the schedule's table.
void check(const Schedule& schedule, std::string_view name);

/// How many multiples of `every` lie in (before, after].
inline std::int64_t crossings(std::int64_t before, std::int64_t after, std::int64_t every) {
  return every > 0 ? after / every - before / every : 0;
}

}  // namespace qflint
