#pragma once

#include <string>
#include <vector>

namespace qflint::cli {

/// A scale with ticks at round numbers: multiples of 1, 2 or 5 times a power of ten.
struct Axis {
  struct Tick {
    double value;
    std::string label;
  };

  /// Covers [least, most] with about `intervals` between ticks. It ends on ticks, unless the data
  /// only just pass one: a run of 60,016 steps needs no room up to 70k.
  Axis(double least, double most, int intervals);

  /// A value's position along the axis: 0 at the low end, and 1 at the high end.
  [[nodiscard]] double share(double value) const { return (value - low) / (high - low); }

  double low;
  double high;
  std::vector<Tick> ticks;
};

}  // namespace qflint::cli
