// Quantile regression with Huber's loss (Dabney et al., 2018). Prediction i of a group stands for
// the quantile tau_i = (i + 0.5) / quantiles. With u = target_j - prediction_i:
//
//   td_error = scale * sum over i of the mean over j of |tau_i - [u < 0]| huber(u)
//   loss     = mean(weight * td_error)
//
// A group is an action of a Q-network, and only that of the action taken learns. Or it is one of
// several critics, and they all do.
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
  float* grad;                 ///< Like `predictions`, and zero for a group that does not learn.
  LossStatistics* statistics;  ///< Optional. Its q is the mean of the predictions that learn.
};

}  // namespace qflint::kernels
