#include "kernels/eigen/kernels.h"
#include "kernels/eigen/loss_sums.h"
#include "kernels/eigen/softmax.h"

namespace qflint::kernels::eigen {

void run(const CategoricalLoss& op) {
  const int count = op.atoms.count;
  LossSums sums;
  array(op.grad, static_cast<std::size_t>(op.rows) * op.action_count * count) = 0;

  for (std::ptrdiff_t row = 0; row < op.rows; ++row) {
    const std::ptrdiff_t taken = (row * op.action_count + op.actions[row]) * count;
    const auto log_p = log_softmax(op.logits + taken, count);
    const auto m = array(op.targets + row * count, count);
    const float weight = op.weights != nullptr ? op.weights[row] : 1;

    const float loss = op.td_errors[row] = -(m * log_p).sum();
    array(op.grad + taken, count) = (log_p.exp() - m) * (weight / static_cast<float>(op.rows));
    sums.add(weight * loss, (log_p.exp() * atom_values(op.atoms)).sum(), loss);
  }
  sums.report(op.rows, op.statistics);
}

}  // namespace qflint::kernels::eigen
