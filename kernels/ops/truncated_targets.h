// The targets of truncated quantile critics (Kuznetsov et al., 2020). All the critics' quantiles
// are pooled and sorted, and the highest are dropped, which offsets the overestimate of a maximum.
//
//   target_j = R + (discount = 0 ? 0 : discount * (sorted_j - alpha * next_log_probability))
//
// That is clamped to [target_min, target_max].
#pragma once

namespace qflint::kernels {

struct TruncatedTargets {
  static constexpr const char* name = "truncated_targets";

  int rows;
  int pooled;
  int kept;
  const float* next;     ///< [rows][pooled]
  const float* returns;  ///< These three are [rows].
  const float* discounts;
  const float* next_log_probabilities;
  const float* log_temperature;  ///< [1]: log alpha
  float target_min;
  float target_max;

  float* targets;  ///< [rows][kept], in ascending order.
};

}  // namespace qflint::kernels
