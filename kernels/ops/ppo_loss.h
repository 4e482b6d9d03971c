// The loss of proximal policy optimisation (Schulman et al., 2017), and its gradients.
//
//   ratio = pi(a | s) / pi_old(a | s)
//   loss  = mean(-min(ratio A, clamp(ratio, 1 - clip, 1 + clip) A)
//                + value_weight (V - target)^2 / 2 - entropy_weight entropy)
//
// With a value_clip, the squared error is the larger of that one and the one with V clamped to
// within value_clip of V_old.
#pragma once

#include "kernels/ops/normalise.h"
#include "kernels/ops/policy_head.h"
#include "kernels/ops/td_loss.h"

namespace qflint::kernels {

/// Sums over the samples of an epoch so far.
struct PpoStatistics {
  float samples;
  float entropy;
  float approximate_kl;  ///< The sum of ratio - 1 - log ratio, which is never negative.
  float clipped;         ///< The number of samples with |ratio - 1| > clip.
};

struct PpoLoss {
  static constexpr const char* name = "ppo_loss";

  int rows;
  PolicyHead head;
  TakenActions taken;
  const float* values;  ///< These five are [rows].
  const float* old_log_probabilities;
  const float* old_values;
  const float* advantages;
  const float* targets;
  /// Optional: the moments of the advantages. With at least two samples,
  /// A = (A - mean) / (std + 1e-8), using the unbiased variance.
  const Moments* moments;
  float clip;
  float value_clip;  ///< 0 for none.
  float value_weight;
  float entropy_weight;

  float* head_grad;             ///< [rows][width]
  float* value_grad;            ///< [rows]
  float* log_probability_grad;  ///< [rows]
  float* log_std_grad;          ///< [width], for continuous actions.
  LossStatistics* statistics;   ///< Its q is the mean V, and its td_error is V - target.
  PpoStatistics* epoch;
  bool starts_epoch;
  /// [rows], optional: 1 or 0. A row with 0 has no gradient and is left out of the statistics.
  const float* weights = nullptr;
};

}  // namespace qflint::kernels
