#pragma once

#include <algorithm>
#include <cfloat>
#include <cstdint>
#include <span>
#include <vector>

#include "io/archive.h"
#include "kernels/buffer.h"
#include "nn/joint_moments.h"

namespace qflint {

/// The running mean and standard deviation of each of an observation's values, on a device.
class Normaliser {
 public:
  /// With a `size` of 0, it leaves observations unchanged.
  Normaliser(kernels::Device& device, int size, double limit = 5);

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] kernels::Normalisation view() const;

  /// Queues an update of the statistics from these rows, except those flagged as skipped.
  void observe(const float* vectors, const std::uint8_t* flags, int rows);

  /// Queues the normalisation of these rows, which may be in place.
  void apply(const float* vectors, float* normalised, int rows) const;

  /// The means, and then 1 / sqrt(variance + 1e-8) for each. It waits for the device.
  [[nodiscard]] std::vector<float> statistics() const { return statistics_.to_vector(); }

  /// Starts again from some statistics, as if `count` observations had given them.
  void assign(std::span<const float> statistics, std::int64_t count);

  void visit(const Archive& archive);

 private:
  kernels::Device& device_;
  int size_;
  double limit_;
  kernels::Buffer<kernels::Moments> moments_;
  kernels::Buffer<float> statistics_;
  JointMoments joint_{device_, moments_.size()};
};

/// A Normaliser's statistics, wherever they are, as the kernels take them.
inline kernels::Normalisation normalisation(std::span<const float> statistics, double limit) {
  if (statistics.empty()) return {};
  return {statistics.data(), statistics.data() + statistics.size() / 2,
          static_cast<float>(std::min<double>(limit, FLT_MAX))};
}

/// On the host, in place. With no statistics it does nothing.
void normalise(std::span<const float> statistics, double limit, float* vectors);

}  // namespace qflint
