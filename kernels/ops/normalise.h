// Observations are normalised by their running mean and standard deviation.
#pragma once

#include <cstdint>

#include "kernels/ops/step_batch.h"

namespace qflint::kernels {

/// Running statistics of each of an observation's values.
struct Normalisation {
  const float* mean = nullptr;  ///< Null for no normalisation.
  const float* inverse_std = nullptr;
  float limit = 5;
};

/// output = clamp((input - mean) * inverse_std, -limit, limit)
struct Normalise {
  static constexpr const char* name = "normalise";

  int rows;
  int columns;
  Normalisation normalisation;
  const float* input;  ///< These two are [rows][columns].
  float* output;
};

struct Moments {
  double count;
  double mean;
  double squared_deviations;
};

/// Merges the rows that are not skipped into each column's moments. With n the count, m the mean, S
/// the sum of squared deviations, and ' for the batch's (Chan, Golub and LeVeque, 1979):
///
///   m += (m' - m) n' / (n + n')        S += S' + (m' - m)^2 n n' / (n + n')
///   inverse_std = 1 / sqrt(S / n + 1e-8)
struct UpdateMoments {
  static constexpr const char* name = "update_moments";

  int rows;
  int columns;
  const float* values;        ///< [rows][columns]
  const std::uint8_t* flags;  ///< [rows], optional.
  Moments* moments;           ///< [columns]
  /// [mean, inverse_std][columns]. If null, `moments` is overwritten with the batch's moments.
  float* statistics = nullptr;

  [[nodiscard]] QFLINT_HOST_DEVICE bool takes(std::ptrdiff_t row) const {
    return flags == nullptr || (flags[row] & StepFlag::skipped) == 0;
  }
};

/// Like UpdateMoments, for several batches that are given as their moments and are merged in order.
struct MergeMoments {
  static constexpr const char* name = "merge_moments";

  int batches;
  int columns;
  Moments* parts;  ///< [batches][columns]. Each count is reset to 0 afterwards.
  Moments* moments;
  float* statistics = nullptr;
};

}  // namespace qflint::kernels
