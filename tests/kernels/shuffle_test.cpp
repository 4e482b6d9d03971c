#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "kernels/math/rollout.h"

namespace qflint::kernels {
namespace {

/// Pearson's chi-squared against even counts, in deviations above its mean.
double unevenness(const std::vector<double>& counts, double draws) {
  const auto cells = static_cast<double>(counts.size());
  double sum = 0;
  for (const double count : counts) sum += std::pow(count - draws / cells, 2) * cells / draws;
  return (sum - (cells - 1)) / std::sqrt(2 * (cells - 1));
}

TEST(Shuffle, PutsAnyPairOfSamplesSideBySideAsOftenAsAnyOther) {
  constexpr int draws = 100'000;
  for (const int size : {2, 5, 64, 100}) {
    for (const int place : {0, size / 2 - 1}) {
      std::vector<double> pairs(static_cast<std::size_t>(size) * (size - 1));
      for (int epoch = 0; epoch < draws; ++epoch) {
        const Shuffle shuffle(size, random_bits(1, Stream::shuffles, epoch, 0));
        const int first = shuffle(place);
        const int second = shuffle(place + 1);
        ++pairs.at(first * (size - 1) + second - (second > first ? 1 : 0));
      }
      EXPECT_LT(unevenness(pairs, draws), 5) << size;
    }
  }
}

}  // namespace
}  // namespace qflint::kernels
