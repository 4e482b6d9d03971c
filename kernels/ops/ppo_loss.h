// The loss of proximal policy optimisation (Schulman et al., 2017), and its gradients.
//
//   ratio = pi(a | s) / pi_old(a | s)
//   loss  = mean(-min(ratio A, clamp(ratio, 1 - clip, 1 + clip) A)
//                + value_weight (V - target)^2 / 2 - entropy_weight entropy)
//
// With a value_clip, the square is the larger of that one and the one that V would have if it were
// kept that near to V_old.
#pragma once

#include "kernels/ops/normalise.h"
#include "kernels/ops/policy_head.h"
#include "kernels/ops/td_loss.h"

namespace qflint::kernels {

/// Sums over the samples of an epoch so far.
struct PpoStatistics {
  float samples;
  float entropy;
  float approximate_kl;  ///< Of ratio - 1 - log ratio, which is never negative.
  float clipped;         ///< Those with |ratio - 1| > clip.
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
  /// Optional: those of the advantages. If there are several, A = (A - mean) / (std + 1e-8), where
  /// the variance is the unbiased one.
  const Moments* moments;
  float clip;
  float value_clip;  ///< 0 for none.
  float value_weight;
  float entropy_weight;

  float* head_grad;             ///< [rows][width]
  float* value_grad;            ///< [rows]
  float* log_probability_grad;  ///< [rows]
  float* log_std_grad;          ///< [width], for real values.
  LossStatistics* statistics;   ///< Its q is the mean V, and its td_error is V - target.
  PpoStatistics* epoch;
  bool starts_epoch;
  /// [rows], optional. A row with 0 has no gradient and is not in the statistics. The rest have 1.
  const float* weights = nullptr;
};

}  // namespace qflint::kernels
