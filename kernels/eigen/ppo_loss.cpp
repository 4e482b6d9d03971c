#include "kernels/math/ppo_loss.h"

#include <array>

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const PpoLoss& op) {
  const AdvantageScale scale(op.moments);
  std::array<double, PpoTotal::count> totals = {};
  for (int row = 0; row < op.rows; ++row) ppo_row(op, scale, row, totals.data());
  report_totals(op, totals.data());

  for (int column = 0; op.head.log_std != nullptr && column < op.head.width; ++column) {
    double sum = -op.entropy_weight;
    for (int row = 0; row < op.rows; ++row) sum += log_std_term(op, row, column);
    op.log_std_grad[column] = static_cast<float>(sum);
  }
}

}  // namespace qflint::kernels::eigen
