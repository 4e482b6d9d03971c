#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/math/host_device.h"

namespace qflint::kernels {

inline constexpr std::int32_t padding_token = 0;

/// A batch of sentences. Each row holds zero or more tokens, and then only padding. In an array of
/// [rows][steps][...], the entries of a padded step are neither read nor written.
struct Sentences {
  /// [rows][steps]. For a recurrent layer it may be null, which means no padding.
  const std::int32_t* tokens;
  int rows;
  int steps;

  /// The index of a step in [rows][steps].
  [[nodiscard]] QFLINT_HOST_DEVICE std::ptrdiff_t position(int row, int step = 0) const {
    return std::ptrdiff_t{row} * steps + step;
  }
  [[nodiscard]] QFLINT_HOST_DEVICE std::ptrdiff_t positions() const { return position(rows); }

  [[nodiscard]] QFLINT_HOST_DEVICE int length(int row) const {
    if (tokens == nullptr) return steps;
    int count = 0;
    for (int step = 0; step < steps; ++step) {
      count += tokens[position(row, step)] != padding_token ? 1 : 0;
    }
    return count;
  }
};

}  // namespace qflint::kernels
