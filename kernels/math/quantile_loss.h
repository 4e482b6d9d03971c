#pragma once

#include "kernels/math/td_loss.h"
#include "kernels/ops/quantile_loss.h"

namespace qflint::kernels {

/// The range of a row's predictions that is trained, and the row's scale factors.
struct TrainedQuantiles {
  QFLINT_HOST_DEVICE TrainedQuantiles(const QuantileLoss& op, int row)
      : width(op.groups * op.quantiles),
        first(op.actions != nullptr ? op.actions[row] * op.quantiles : 0),
        count(op.actions != nullptr ? op.quantiles : width),
        weight(op.weights != nullptr ? op.weights[row] : 1),
        per_pair(op.scale / static_cast<float>(op.target_count)),
        per_slope(weight * per_pair / static_cast<float>(op.rows)) {}

  int width;
  int first;
  int count;
  float weight;
  float per_pair;   ///< Scales a sum of losses to the TD error.
  float per_slope;  ///< Scales a sum of loss derivatives to the gradient.
};

struct QuantileSums {
  float loss;
  float slope;
};

/// Sums the loss and its derivative over a row's targets, for the prediction in one column.
QFLINT_HOST_DEVICE QuantileSums quantile_sums(const QuantileLoss& op, int row, int column,
                                              float prediction) {
  const float tau =
      (static_cast<float>(column % op.quantiles) + 0.5F) / static_cast<float>(op.quantiles);
  const float* targets = op.targets + std::ptrdiff_t{row} * op.target_count;
  QuantileSums sums = {0, 0};
  for (int j = 0; j < op.target_count; ++j) {
    const float error = prediction - targets[j];
    const float side = error > 0 ? 1 - tau : tau;
    sums.loss += side * loss_value(Loss::huber, error);
    sums.slope += side * loss_slope(Loss::huber, error);
  }
  return sums;
}

}  // namespace qflint::kernels
