#include "kernels/math/critic_loss.h"

#include "kernels/eigen/kernels.h"
#include "kernels/eigen/loss_sums.h"

namespace qflint::kernels::eigen {

void run(const CriticLoss& op) {
  const CriticTargets targets(op);
  LossSums sums;
  for (int row = 0; row < op.rows; ++row) {
    const RowLoss one = critic_row_loss(op, row, targets);
    sums.add(one.loss, one.q, one.td_error);
  }
  sums.report(op.rows, op.statistics);
}

}  // namespace qflint::kernels::eigen
