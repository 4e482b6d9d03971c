// The temporal-difference target, the loss and its gradient.
//
//   a*       = argmax over the legal a of next_q_chooser(s', a); the first on ties
//   y        = clamp(R + (discount = 0 ? 0 : discount * next_q(s', a*)), target_min, target_max)
//   td_error = Q(s, a) - y
//   loss     = mean(weight * l(td_error)),  l(e) = e^2, or Huber's: |e| <= 1 ? e^2 / 2 : |e| - 1/2
//
// With `next_q_chooser` from the target network this is DQN; from the online network, double DQN.
#pragma once

#include <cstdint>

#include "qflint/settings.hpp"

namespace qflint::kernels {

/// Means over the latest batch, and the sum of every loss so far.
struct LossStatistics {
  float loss;
  float q;         ///< The mean of Q(s, a).
  float td_error;  ///< The mean of |td_error|.
  double loss_sum;
};

struct TdLoss {
  static constexpr const char* name = "td_loss";

  int rows;
  int action_count;
  const float* q;                  ///< [rows][action_count]; only column `actions[row]` is read.
  const float* next_q;             ///< [rows][action_count]
  const float* next_q_chooser;     ///< [rows][action_count]
  const std::uint8_t* next_masks;  ///< [rows][action_count], optional. With no legal action, y = R.
  const std::int32_t* actions;     ///< [rows]
  const float* returns;            ///< [rows]: R
  const float* discounts;          ///< [rows]: gamma^m, or 0 if the episode terminated.
  const float* weights;            ///< [rows], optional.
  Loss loss;
  float target_min;
  float target_max;

  float* td_errors;  ///< [rows]
  float* grad;       ///< [rows][action_count]: dloss/dQ, zero outside the action's column.
  LossStatistics* statistics;  ///< Optional.
};

}  // namespace qflint::kernels
