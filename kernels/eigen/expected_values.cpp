#include "kernels/eigen/kernels.h"
#include "kernels/eigen/softmax.h"

namespace qflint::kernels::eigen {

void run(const ExpectedValues& op) {
  const int count = op.atoms.count;
  for (std::ptrdiff_t row = 0; row < op.rows; ++row) {
    const float* values = op.distributions + row * count;
    op.q[row] = op.atoms.categorical
                    ? (log_softmax(values, count).exp() * atom_values(op.atoms)).sum()
                    : array(values, count).mean();
  }
}

void run(const ExpectedValuesBackward& op) {
  const auto& [atoms, rows, distributions, q] = op.forward;
  for (std::ptrdiff_t row = 0; row < rows; ++row) {
    auto grad = array(op.grad + row * atoms.count, atoms.count);
    if (atoms.categorical) {
      const auto p = log_softmax(distributions + row * atoms.count, atoms.count).exp();
      grad = op.q_grad[row] * p * (atom_values(atoms) - q[row]);
    } else {
      grad = op.q_grad[row] / static_cast<float>(atoms.count);
    }
  }
}

}  // namespace qflint::kernels::eigen
