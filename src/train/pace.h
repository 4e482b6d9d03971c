#pragma once

#include <cstdint>
#include <deque>

namespace qflint {

/// How fast a run is going, for telling how long it has left. It looks back a few seconds, since
/// the steps before learning starts are far quicker. Once there has been an evaluation it looks
/// back over the whole interval between two, so that one evaluation always counts, and only one.
class Pace {
 public:
  /// `interval` is the steps from one evaluation to the next, or 0.
  explicit Pace(std::int64_t interval) : interval_(interval) {}

  /// Takes the run's totals, of which the seconds must have grown since the last call.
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
