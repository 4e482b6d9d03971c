#include "nn/normaliser.h"

#include <algorithm>
#include <cmath>

#include "kernels/math/normalise.h"

namespace qflint {

using kernels::Moments;

Normaliser::Normaliser(kernels::Device& device, int size, double limit)
    : device_(device),
      size_(size),
      limit_(limit),
      moments_(device, size),
      statistics_(device, 2 * moments_.size()) {
  std::vector<float> unchanged(statistics_.size());
  std::ranges::fill(std::span(unchanged).last(size), 1.0F);
  statistics_.upload(unchanged);
}

kernels::Normalisation Normaliser::view() const {
  return normalisation({statistics_.data(), statistics_.size()}, limit_);
}

void Normaliser::observe(const float* vectors, const std::uint8_t* flags, int rows) {
  if (size_ == 0) return;
  joint_.update({rows, size_, vectors, flags, moments_.data(), statistics_.data()});
}

void Normaliser::apply(const float* vectors, float* normalised, int rows) const {
  if (size_ > 0) device_.run(kernels::Normalise{rows, size_, view(), vectors, normalised});
}

void Normaliser::assign(std::span<const float> statistics, std::int64_t count) {
  std::vector<Moments> moments(size_);
  for (int i = 0; i < size_; ++i) {
    const double scale = std::max(std::abs(statistics[size_ + i]), FLT_MIN);
    const auto weight = static_cast<double>(count);
    moments[i] = {weight, statistics[i], std::max(1 / (scale * scale) - 1e-8, 0.0) * weight};
  }
  moments_.upload(moments);
  statistics_.upload(statistics);
}

void Normaliser::visit(const Archive& archive) {
  std::vector<Moments> moments = moments_.to_vector();
  std::vector<float> statistics = statistics_.to_vector();
  auto count = static_cast<std::int64_t>(moments[0].count);
  archive.number("count", count);
  archive.column("means", moments, &Moments::mean, {-FLT_MAX, FLT_MAX});
  archive.column("squared_deviations", moments, &Moments::squared_deviations, {.low = 0});
  archive.array("statistics", statistics);
  for (Moments& column : moments) column.count = static_cast<double>(count);
  moments_.upload(moments);
  statistics_.upload(statistics);
}

void normalise(std::span<const float> statistics, double limit, float* vectors) {
  const kernels::Normalisation scale = normalisation(statistics, limit);
  const auto size = static_cast<int>(statistics.size() / 2);
  for (int i = 0; i < size; ++i) vectors[i] = kernels::normalise(scale, i, vectors[i]);
}

}  // namespace qflint
