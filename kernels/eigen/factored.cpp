#include "kernels/math/factored.h"

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const FactoredForward& op) {
  const int inputs = op.factors.inputs();
  const int outputs = op.factors.outputs();
  for (std::ptrdiff_t row = 0; row < op.rows; ++row) {
    for (int column = 0; column < outputs; ++column) {
      op.q[row * outputs + column] = factored_value(op.factors, op.heads + row * inputs, column);
    }
  }
}

void run(const FactoredBackward& op) {
  const int inputs = op.factors.inputs();
  const int outputs = op.factors.outputs();
  for (std::ptrdiff_t row = 0; row < op.rows; ++row) {
    for (int column = 0; column < inputs; ++column) {
      op.heads_grad[row * inputs + column] =
          factored_grad(op.factors, op.q_grad + row * outputs, column);
    }
  }
}

}  // namespace qflint::kernels::eigen
