// The target, the loss and its gradient, for every critic of an actor-critic learner.
//
// A team is the agents whose rewards one critic learns: all of them, or each by itself. A team has
// one critic, or an ensemble of `twins`. For each team, with the mean over its present agents i:
//
//   V    = min over the chosen twins of next_q  -  exp(log_temperature) * next_log_probability
//   y    = clamp(mean_i(R_i + (discount_i = 0 ? 0 : discount_i * V)), target_min, target_max)
//   loss = sum over all critics of mean(weight * (q - y)^2)
//
// A team with no agent present adds no loss.
//
// The minimum is over all the twins, or over a random subset for the whole batch (Chen et al.,
// 2021). Twin i is chosen if uniform_index(random_bits(draw, ensemble, i), twins - i) is below the
// number still to be chosen.
#pragma once

#include "kernels/math/philox.h"
#include "kernels/ops/td_loss.h"

namespace qflint::kernels {

inline constexpr int max_twins = 64;

struct CriticLoss {
  static constexpr const char* name = "critic_loss";

  int rows;
  int agents;
  int teams;               ///< 1, or `agents`.
  int twins;               ///< Up to `max_twins`.
  int stride;              ///< The distance between consecutive critics' values; at least `rows`.
  const float* q;          ///< [teams * twins][stride]
  const float* next_q;     ///< Likewise.
  const float* returns;    ///< [rows][agents]
  const float* discounts;  ///< [rows][agents]
  const float* weights;    ///< [rows], optional.
  const float* next_log_probabilities;  ///< [rows], optional: SAC's entropy bonus.
  const float* log_temperature;         ///< [1], required with `next_log_probabilities`.
  float target_min;
  float target_max;

  float* td_errors;            ///< [rows]: the mean over the critics of |q - y|.
  float* grad;                 ///< Like `q`: dloss/dq.
  LossStatistics* statistics;  ///< Optional. Its q is the mean over the critics too.

  int subset = 0;  ///< The size of the random subset of twins, or 0 for all.
  Draw draw = {};
  const float* presence = nullptr;  ///< [rows][agents], optional: 1 or 0.
};

}  // namespace qflint::kernels
