// Schedules over the counts of steps, updates and episodes. The counts are on the device, so a
// recording follows its schedules without involving the host.
#pragma once

#include <cstdint>

#include "qflint/counts.hpp"
#include "qflint/settings.hpp"

namespace qflint::kernels {

/// The updates have a counter of their own, which is also Adam's step.
struct CountsView {
  const Counts* counts = nullptr;
  const std::uint64_t* updates = nullptr;
};

/// value = the schedule at the present counts, as math/schedule.h defines it.
struct FollowSchedule {
  static constexpr const char* name = "follow_schedule";

  Schedule schedule;
  CountsView counts;
  float* value;
  std::int64_t lag = 0;  ///< Subtracted from the step count, which stays at least 0.
};

/// With n the multiples of `every` that the count has passed since `clock`, which is then updated:
///
///   due_tau = 1 - (1 - tau)^n        the tau of one target update that is equivalent to n
struct TargetClock {
  static constexpr const char* name = "target_clock";

  TargetSettings target;
  CountsView counts;
  std::int64_t* clock;
  float* due_tau;
};

}  // namespace qflint::kernels
