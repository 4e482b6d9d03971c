// The mean of a distribution of returns, which a network gives as `count` values for each action.
//
//   categorical (Bellemare et al., 2017)   logits of evenly spaced z:  Q = sum softmax(logits) z
//   quantile (Dabney et al., 2018)         equally likely returns:     Q = their mean
//
//   backward   dlogit_i = dQ p_i (z_i - Q)          dquantile_i = dQ / count
#pragma once

#include <cstddef>

#include "kernels/math/host_device.h"

namespace qflint::kernels {

inline constexpr int max_atoms = 1024;

struct Atoms {
  int count;
  bool categorical;
  float low = 0;  ///< The first and the last z, if it is categorical.
  float high = 0;

  [[nodiscard]] QFLINT_HOST_DEVICE float spacing() const {
    return (high - low) / static_cast<float>(count - 1);
  }
  [[nodiscard]] QFLINT_HOST_DEVICE float z(int i) const {
    return low + static_cast<float>(i) * spacing();
  }
};

struct ExpectedValues {
  static constexpr const char* name = "expected_values";

  Atoms atoms;
  std::ptrdiff_t rows;         ///< One for each action of each example.
  const float* distributions;  ///< [rows][atoms]
  float* q;                    ///< [rows]
};

struct ExpectedValuesBackward {
  static constexpr const char* name = "expected_values_backward";

  ExpectedValues forward;  ///< The forward operation, which has already run.
  const float* q_grad;     ///< [rows]
  float* grad;             ///< [rows][atoms]
};

}  // namespace qflint::kernels
