#include "core/schedule.h"

#include <algorithm>
#include <cmath>

#include "core/require.h"

namespace qflint {

std::int64_t count_of(Unit unit, const Counts& counts) {
  if (unit == Unit::steps) return counts.steps;
  return unit == Unit::updates ? counts.updates : counts.episodes;
}

double value_at(const Schedule& schedule, const Counts& counts) {
  const auto count = static_cast<double>(count_of(schedule.unit, counts));
  if (schedule.kind == Schedule::Kind::linear) {
    const auto duration = static_cast<double>(schedule.duration);
    return count >= duration ? schedule.end
                             : std::lerp(schedule.start, schedule.end, count / duration);
  }
  if (schedule.start == schedule.end) return schedule.end;
  const auto [low, high] = std::minmax(schedule.start, schedule.end);
  return std::clamp(schedule.start * std::pow(schedule.factor, count), low, high);
}

void check(const Schedule& schedule, std::string_view name) {
  if (schedule.kind == Schedule::Kind::linear || schedule.start == schedule.end) return;
  require(schedule.start > schedule.end ? schedule.factor < 1
                                        : schedule.factor > 1 && schedule.start > 0,
          "{}.factor is {}, which never takes it from {} to {}", name, schedule.factor,
          schedule.start, schedule.end);
}

}  // namespace qflint
