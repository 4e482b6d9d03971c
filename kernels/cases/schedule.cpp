#include <algorithm>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

CountsView put_counts(Trial& trial, const Counts& counts) {
  return {trial.input<Counts>("counts", {{counts.steps, -1, counts.episodes}}).data(),
          trial.input("updates", std::vector{static_cast<std::uint64_t>(counts.updates)}).data()};
}

/// The other units' counts are far from `count`.
Counts counts_with(Unit unit, std::int64_t count) {
  const auto of = [&](Unit one) { return one == unit ? count : count + 777; };
  return {of(Unit::steps), of(Unit::updates), of(Unit::episodes)};
}

void check_follow_schedule(Trial& trial, Schedule schedule, std::int64_t count, double expected) {
  const auto value = trial.output("value", 1);
  trial.run(
      FollowSchedule{schedule, put_counts(trial, counts_with(schedule.unit, count)), value.data()});
  expect(value, {within(1, expected)});

  const bool lags = schedule.unit == Unit::steps && count > 0;
  const auto late = trial.output("value with a lag", 1);
  trial.run(FollowSchedule{schedule,
                           put_counts(trial, counts_with(schedule.unit, count + (lags ? 5 : 0))),
                           late.data(), 5});
  expect(late, {within(1, expected)});
}

void check_target_clock(Trial& trial, TargetSettings target, std::int64_t before, std::int64_t now,
                        double expected) {
  const auto clock = trial.state("clock", std::vector{before});
  const auto tau = trial.output("due_tau", 1);
  trial.run(TargetClock{target, put_counts(trial, counts_with(target.unit, now)), clock.data(),
                        tau.data()});
  expect(tau, {within(1, expected)});
  expect_equal(clock, {now});
}

}  // namespace

void add_schedule(Table& table) {
  constexpr auto multiplicative = Schedule::Kind::multiplicative;
  for (const Unit unit : {Unit::steps, Unit::updates, Unit::episodes}) {
    const auto add = [&](const char* name, Schedule schedule, std::int64_t count, double expected) {
      schedule.unit = unit;
      table.add(FollowSchedule::name, fmt::format("{}, in unit {}", name, static_cast<int>(unit)),
                [=](Trial& trial) { check_follow_schedule(trial, schedule, count, expected); });
    };
    add("a line", {.start = 1, .end = 0.2, .duration = 8'000'000'000}, 6'000'000'000, 0.4);
    add("a line that has ended", {.start = 0.4, .end = 1, .duration = 10}, 11, 1);
    add("a line of no length", {.start = 1, .end = 0.5, .duration = 0}, 0, 0.5);
    add("a decay", {.kind = multiplicative, .end = 0.1, .factor = 0.5}, 3, 0.125);
    add("a growth that has ended", {.kind = multiplicative, .end = 3, .factor = 2}, 5000, 3);

    const auto add_clock = [&](std::int64_t every, std::int64_t before, std::int64_t now,
                               double expected) {
      table.add(TargetClock::name,
                fmt::format("every {} from {} to {}, in unit {}", every, before, now,
                            static_cast<int>(unit)),
                [=](Trial& trial) {
                  check_target_clock(trial, {0.5, every, unit}, before, now, expected);
                });
    };
    add_clock(10, 10, 19, 0);
    add_clock(10, 19, 20, 0.5);
    add_clock(10, 9, 39, 0.875);
    add_clock(0, 0, 50, 0);
  }
}

}  // namespace qflint::kernels::cases
