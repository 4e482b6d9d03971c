#include "train/aggregate.h"

#include <algorithm>
#include <random>
#include <span>

namespace qflint {
namespace {

/// The resample has `copies[i]` copies of `sorted[i]`, and `sorted.size()` values in all.
double interquartile_mean(std::span<const double> sorted, std::span<const int> copies) {
  const auto size = static_cast<int>(sorted.size());
  const int cut = size / 4;
  double sum = 0;
  for (int i = 0, rank = 0; i < size; rank += copies[i++]) {
    const int inside = std::min(rank + copies[i], size - cut) - std::max(rank, cut);
    if (inside > 0) sum += inside * sorted[i];
  }
  return sum / (size - 2 * cut);
}

}  // namespace

Aggregate aggregate(std::vector<double> values, int resamples) {
  std::ranges::sort(values);
  if (values.front() == values.back()) return {values[0], values[0], values[0]};
  std::vector<int> copies(values.size(), 1);
  const double estimate = interquartile_mean(values, copies);

  std::mt19937 random;  // The standard fixes its sequence, but not a distribution's.
  std::vector<double> estimates(resamples);
  for (double& resampled : estimates) {
    std::ranges::fill(copies, 0);
    for (std::size_t i = 0; i < values.size(); ++i) ++copies[random() % values.size()];
    resampled = interquartile_mean(values, copies);
  }
  std::ranges::sort(estimates);
  const int tail = resamples / 40;
  return {estimate, estimates[tail], estimates[resamples - 1 - tail]};
}

}  // namespace qflint
