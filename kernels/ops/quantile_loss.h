// Quantile regression with Huber's loss (Dabney et al., 2018). Prediction i of a group stands for
// the quantile tau_i = (i + 0.5) / quantiles. With u = target_j - prediction_i:
//
//   td_error = scale * sum over i of the mean over j of |tau_i - [u < 0]| huber(u)
//   loss     = mean(weight * td_error)
//
// A group is either an action of a Q-network, in which case only the action taken is trained, or
// one of several critics, which are all trained.
#pragma once

#include "kernels/ops/td_loss.h"

namespace qflint::kernels {

struct QuantileLoss {
  static constexpr const char* name = "quantile_loss";

  int rows;
  int groups;
  int quantiles;
  int target_count;
  const float* predictions;     ///< [rows][groups][quantiles]
  const std::int32_t* actions;  ///< [rows], or null for all the groups.
  const float* targets;         ///< [rows][target_count]
  const float* weights;         ///< [rows], optional.
  float scale;

  float* td_errors;            ///< [rows]
  float* grad;                 ///< Like `predictions`, and zero for a group that is not trained.
  LossStatistics* statistics;  ///< Optional. Its q is the mean of the trained predictions.
};

}  // namespace qflint::kernels
