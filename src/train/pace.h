#pragma once

#include <cstdint>
#include <deque>

namespace qflint {

/// Measures a run's speed, to estimate its remaining time. It averages over the last few seconds,
/// since the steps before learning starts are far quicker. After the first evaluation it averages
/// over a whole evaluation interval, so that exactly one evaluation is always included.
class Pace {
 public:
  /// `interval` is the steps from one evaluation to the next, or 0.
  explicit Pace(std::int64_t interval) : interval_(interval) {}

  /// Takes the run's totals so far. `seconds` must have grown since the last call.
  double steps_per_second(std::int64_t steps, double seconds);

 private:
  struct Mark {
    std::int64_t steps;
    double seconds;
  };

  std::int64_t interval_;
  std::deque<Mark> marks_;
};

}  // namespace qflint
