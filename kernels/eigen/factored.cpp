#include "kernels/math/factored.h"

#include <algorithm>

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

/// The sums over the later factors are computed once, and reused for each value of an earlier one.
void run(const FactoredForward& op) {
  const Factors& factors = op.factors;
  if (op.atoms > 1) {
    for (std::ptrdiff_t i = 0; i < std::ptrdiff_t{op.rows} * factors.outputs() * op.atoms; ++i) {
      op.q[i] = factored_value(op, {i, factors.outputs(), op.atoms});
    }
    return;
  }
  for (std::ptrdiff_t row = 0; row < op.rows; ++row) {
    const float* head = op.heads + (row + 1) * factors.inputs();
    float* q =
        std::copy_n(head - factors.inputs(), factors.leading, op.q + row * factors.outputs());
    q[0] = 0;
    int known = 1;
    for (int k = factors.count - 1; k >= 0; known *= factors.sizes[k--]) {
      head -= factors.sizes[k];
      for (int choice = factors.sizes[k] - 1; choice >= 0; --choice) {
        for (int i = 0; i < known; ++i) q[choice * known + i] = q[i] + head[choice];
      }
    }
    for (int i = 0; i < known; ++i) q[i] /= static_cast<float>(factors.count);
  }
}

void run(const FactoredBackward& op) {
  const int inputs = op.factors.inputs();
  for (std::ptrdiff_t i = 0; i < std::ptrdiff_t{op.rows} * inputs * op.atoms; ++i) {
    op.heads_grad[i] = factored_grad(op, {i, inputs, op.atoms});
  }
}

}  // namespace qflint::kernels::eigen
