#include "core/schedule.h"

#include "core/require.h"

namespace qflint {

void check(const Schedule& schedule, std::string_view name) {
  if (schedule.kind == Schedule::Kind::linear || schedule.start == schedule.end) return;
  require(schedule.start > schedule.end ? schedule.factor < 1
                                        : schedule.factor > 1 && schedule.start > 0,
          "{}.factor is {}, which never takes it from {} to {}", name, schedule.factor,
          schedule.start, schedule.end);
}

}  // namespace qflint
