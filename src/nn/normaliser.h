#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/archive.h"
#include "kernels/ops/critic_inputs.h"

namespace qflint {

/// The running mean and deviation of each of an observation's values, by Welford's method.
class Normaliser {
 public:
  /// Of size 0, it leaves observations alone.
  explicit Normaliser(std::size_t size);

  void add(std::span<const float> observation);

  /// The means, and then 1 / sqrt(variance + 1e-8) for each.
  [[nodiscard]] std::span<const float> statistics() const { return statistics_; }

  /// Starts again from some statistics, as if `count` observations had given them.
  void assign(std::span<const float> statistics, std::int64_t count);

  void visit(const Archive& archive);

 private:
  std::int64_t count_ = 0;
  std::vector<double> means_;
  std::vector<double> squared_deviations_;
  std::vector<float> statistics_;
};

/// A Normaliser's statistics, wherever they are, as the kernels take them.
inline kernels::Normalisation normalisation(const float* statistics, std::size_t size) {
  return size == 0 ? kernels::Normalisation{}
                   : kernels::Normalisation{statistics, statistics + size / 2};
}

/// On the host, in place. With no statistics it does nothing.
void normalise(std::span<const float> statistics, float* vectors);

}  // namespace qflint
