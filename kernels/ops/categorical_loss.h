// The cross-entropy from target probabilities m to p = softmax(logits(s, a)).
//
//   td_error = -sum m_i log p_i          loss = mean(weight * td_error)
//   dloss/dlogit_i = weight * (p_i - m_i) / rows
#pragma once

#include "kernels/ops/expected_values.h"
#include "kernels/ops/td_loss.h"

namespace qflint::kernels {

struct CategoricalLoss {
  static constexpr const char* name = "categorical_loss";

  Atoms atoms;
  int rows;
  int action_count;
  const float* logits;          ///< [rows][action_count][atoms]
  const std::int32_t* actions;  ///< [rows]
  const float* targets;         ///< [rows][atoms]. Each row sums to 1.
  const float* weights;         ///< [rows], optional.

  float* td_errors;            ///< [rows]
  float* grad;                 ///< Like `logits`, and zero for the other actions.
  LossStatistics* statistics;  ///< Optional.
};

}  // namespace qflint::kernels
