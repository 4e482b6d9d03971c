#pragma once

#include <cstdint>
#include <string_view>

#include "qflint/settings.hpp"

namespace qflint {

/// Refuses a `factor` that never takes the value to `end`. `name` is the schedule's table.
void check(const Schedule& schedule, std::string_view name);

/// How many multiples of `every` lie in (before, after].
inline std::int64_t crossings(std::int64_t before, std::int64_t after, std::int64_t every) {
  return every > 0 ? after / every - before / every : 0;
}

}  // namespace qflint
