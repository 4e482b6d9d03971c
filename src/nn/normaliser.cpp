#include "nn/normaliser.h"

#include <algorithm>
#include <cmath>

#include "kernels/math/normalise.h"

namespace qflint {

Normaliser::Normaliser(std::size_t size)
    : means_(size), squared_deviations_(size), statistics_(2 * size) {
  std::ranges::fill(std::span(statistics_).last(size), 1.0F);
}

void Normaliser::add(std::span<const float> observation) {
  const auto count = static_cast<double>(++count_);
  for (std::size_t i = 0; i < means_.size(); ++i) {
    const double deviation = observation[i] - means_[i];
    means_[i] += deviation / count;
    squared_deviations_[i] += deviation * (observation[i] - means_[i]);
    statistics_[i] = static_cast<float>(means_[i]);
    statistics_[means_.size() + i] =
        static_cast<float>(1 / std::sqrt(squared_deviations_[i] / count + 1e-8));
  }
}

void Normaliser::assign(std::span<const float> statistics, std::int64_t count) {
  count_ = count;
  std::ranges::copy(statistics, statistics_.begin());
  for (std::size_t i = 0; i < means_.size(); ++i) {
    const double scale = std::max(std::abs(statistics[means_.size() + i]), FLT_MIN);
    means_[i] = statistics[i];
    squared_deviations_[i] = std::max(1 / (scale * scale) - 1e-8, 0.0) * static_cast<double>(count);
  }
}

void Normaliser::visit(const Archive& archive) {
  archive.number("count", count_);
  archive.array("means", means_, {-FLT_MAX, FLT_MAX});
  archive.array("squared_deviations", squared_deviations_, {.low = 0});
  archive.array("statistics", statistics_);
}

void normalise(std::span<const float> statistics, float* vectors) {
  const kernels::Normalisation scale = normalisation(statistics.data(), statistics.size());
  const auto size = static_cast<int>(statistics.size() / 2);
  for (int i = 0; i < size; ++i) vectors[i] = kernels::normalise(scale, i, vectors[i]);
}

}  // namespace qflint
