#include "kernels/eigen/kernels.h"
#include "kernels/eigen/maps.h"

namespace qflint::kernels::eigen {

void run(const Add& op) {
  const auto a = matrix(op.a, op.rows, op.columns);
  const auto b = matrix(op.b, op.rows, op.columns);
  matrix(op.output, op.rows, op.columns) =
      (a + b).unaryExpr([&](float z) { return activate(op.activation, z); });
}

}  // namespace qflint::kernels::eigen
