// Value decomposition (Sunehag et al., 2018). A team's Q and its target are the sums of its
// agents'. So its TD error is the sum of the TD errors of the agents that are present:
//
//   e    = the sum of presence * td_error
//   loss = mean(weight * l(e))
//
// It runs after a TdLoss on the agents' rows, which are [draws][members][steps], and overwrites
// that operation's gradient. Each row's td_error becomes its team's.
#pragma once

#include <cstdint>

#include "kernels/math/host_device.h"
#include "kernels/ops/td_loss.h"

namespace qflint::kernels {

struct VdnLoss {
  static constexpr const char* name = "vdn_loss";

  int rows;
  int members;
  int steps;
  int action_count;
  const float* q;  ///< The rest are as in TdLoss. The members of a team share one weight.
  const std::int32_t* actions;
  const float* weights;
  const float* presence;  ///< [rows]: 1 or 0.
  Loss loss;

  float* td_errors;
  float* grad;
  LossStatistics* statistics;

  [[nodiscard]] QFLINT_HOST_DEVICE int teams() const { return rows / members; }
};

}  // namespace qflint::kernels
