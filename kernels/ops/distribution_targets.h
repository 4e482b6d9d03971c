// The distribution of R + discount * Z(s', a*), where a* is the best legal action under
// `next_q_chooser`. With `next_policy`, Z is the mixture of all actions' distributions with those
// weights; for quantiles, that is the weighted mean of each quantile. Each return is clamped to
// [target_min, target_max].
//
//   quantile      target_j = R + discount * quantile_j
//   categorical   atom j moves to R + discount * z_j, clamped to the atoms' range, and its
//                 probability is split between the two atoms beside that, more going to the nearer
//
// Where the discount is 0, or no action is legal, Z is 0 with probability 1.
#pragma once

#include <cstdint>

#include "kernels/ops/expected_values.h"

namespace qflint::kernels {

struct DistributionTargets {
  static constexpr const char* name = "distribution_targets";

  Atoms atoms;
  int rows;
  int action_count;
  const float* next;               ///< [rows][action_count][atoms]: logits or quantiles.
  const float* next_q_chooser;     ///< [rows][action_count]
  const std::uint8_t* next_masks;  ///< Likewise, and optional.
  const float* next_policy;        ///< Likewise, and optional.
  const float* returns;            ///< [rows]
  const float* discounts;          ///< [rows]
  float target_min;
  float target_max;

  float* targets;  ///< [rows][atoms]: probabilities or quantiles.
  /// [rows][below, above], if categorical: how far the mean was moved by clamping at each end of
  /// the atoms' range.
  float* cut;
};

}  // namespace qflint::kernels
