#include "kernels/math/lambda_returns.h"

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const LambdaReturns& op) {
  for (int i = 0; i < op.rollout.environments; ++i) find_returns(op, i);
}

void run(const BestValues& op) {
  for (int row = 0; row < op.rows; ++row) find_best_value(op, row);
}

}  // namespace qflint::kernels::eigen
