// Aggregates scores over several seeds, as Agarwal et al. (2021) advise.
#pragma once

#include <vector>

namespace qflint {

struct Aggregate {
  /// The mean without the lowest and the highest quarter, each of floor(n / 4) values.
  double interquartile_mean;
  double low;  ///< Its 95% confidence interval, by the percentile bootstrap.
  double high;
};

/// Needs one or more finite values, in any order. The resampling has a fixed seed.
Aggregate aggregate(std::vector<double> values, int resamples = 10'000);

}  // namespace qflint
