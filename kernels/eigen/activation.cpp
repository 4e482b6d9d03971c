#include "kernels/eigen/kernels.h"
#include "kernels/eigen/maps.h"

namespace qflint::kernels::eigen {

void run(const ActivationForward& op) {
  const auto z = matrix(op.input, op.rows, op.columns);
  matrix(op.output, op.rows, op.columns) =
      z.unaryExpr([&](float value) { return activate_any(op.activation, value); });
}

void run(const ActivationBackward& op) {
  const auto saved = matrix(op.saved, op.rows, op.columns);
  const auto output_grad = matrix(op.output_grad, op.rows, op.columns);
  const auto grad = saved.binaryExpr(
      output_grad, [&](float value, float g) { return back_through_any(op.activation, value, g); });
  if (op.accumulate) {
    matrix(op.input_grad, op.rows, op.columns) += grad;
  } else {
    matrix(op.input_grad, op.rows, op.columns) = grad;
  }
}

}  // namespace qflint::kernels::eigen
