#include "kernels/math/quantile_loss.h"

#include <algorithm>

#include "kernels/eigen/kernels.h"
#include "kernels/eigen/loss_sums.h"

namespace qflint::kernels::eigen {

void run(const QuantileLoss& op) {
  LossSums sums;
  for (int row = 0; row < op.rows; ++row) {
    const TrainedQuantiles run(op, row);
    const float* predictions = op.predictions + std::ptrdiff_t{row} * run.width;
    float* grad = op.grad + std::ptrdiff_t{row} * run.width;
    std::fill_n(grad, run.width, 0.0F);
    float loss = 0;
    float q = 0;
    for (int i = run.first; i < run.first + run.count; ++i) {
      const QuantileSums one = quantile_sums(op, row, i, predictions[i]);
      grad[i] = one.slope * run.per_slope;
      loss += one.loss * run.per_pair;
      q += predictions[i];
    }
    op.td_errors[row] = loss;
    sums.add(run.weight * loss, q / static_cast<float>(run.count), loss);
  }
  sums.report(op.rows, op.statistics);
}

}  // namespace qflint::kernels::eigen
