#pragma once

#include <cmath>

#include "kernels/math/host_device.h"
#include "kernels/ops/schedule.h"

namespace qflint::kernels {

QFLINT_HOST_DEVICE Counts read_counts(const CountsView& view) {
  return {view.counts->steps, static_cast<std::int64_t>(*view.updates), view.counts->episodes};
}

QFLINT_HOST_DEVICE std::int64_t count_of(Unit unit, const Counts& counts) {
  if (unit == Unit::steps) return counts.steps;
  return unit == Unit::updates ? counts.updates : counts.episodes;
}

/// A schedule is a pure function of the counts, so it has no state to save.
QFLINT_HOST_DEVICE double value_at(const Schedule& schedule, const Counts& counts) {
  const double start = schedule.start;
  const double end = schedule.end;
  const std::int64_t count = count_of(schedule.unit, counts);
  const bool linear = schedule.kind == Schedule::Kind::linear;
  if (start == end || (linear && count >= schedule.duration)) return end;
  const auto x = static_cast<double>(count);
  const double value = linear ? start + (end - start) * (x / static_cast<double>(schedule.duration))
                              : start * pow(schedule.factor, x);
  return fmin(fmax(value, fmin(start, end)), fmax(start, end));
}

QFLINT_HOST_DEVICE void follow(const FollowSchedule& op) {
  Counts counts = read_counts(op.counts);
  counts.steps = counts.steps > op.lag ? counts.steps - op.lag : 0;
  *op.value = static_cast<float>(value_at(op.schedule, counts));
}

QFLINT_HOST_DEVICE void follow(const TargetClock& op) {
  const TargetSettings& target = op.target;
  const std::int64_t now = count_of(target.unit, read_counts(op.counts));
  const std::int64_t due = target.every > 0 ? now / target.every - *op.clock / target.every : 0;
  *op.clock = now;
  *op.due_tau = static_cast<float>(due <= 0   ? 0
                                   : due == 1 ? target.tau
                                              : 1 - pow(1 - target.tau, static_cast<double>(due)));
}

}  // namespace qflint::kernels
