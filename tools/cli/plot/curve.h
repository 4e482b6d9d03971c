#pragma once

#include <string>
#include <vector>

#include "io/csv.h"
#include "train/aggregate.h"

namespace qflint::cli {

/// The learning curve of one run, or of several together.
struct Curve {
  struct Sample {
    double x;
    Aggregate y;
    int runs;  ///< The number of runs that have reached x, and have not ended before it.
  };

  std::string label;
  int runs;
  std::vector<Sample> samples;
};

/// Each run has at least one point. A run of more than 300 is averaged down to that many. Runs
/// whose rows are at different x are interpolated linearly, but never extrapolated.
Curve make_curve(std::string label, std::vector<std::vector<Point>> runs);

}  // namespace qflint::cli
