#include "kernels/math/policy_head.h"

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const SamplePolicy& op) {
  const ExplorationDraw draw(op.exploring);
  for (int row = 0; row < op.rows; ++row) {
    if (op.head.log_std == nullptr) {
      sample_choice(op, draw, row);
    } else {
      for (int column = 0; column < op.head.width; ++column) sample_value(op, draw, row, column);
    }
  }
  *op.exploring.draws = draw.next_draw();
}

void run(const LogProbabilities& op) {
  for (int row = 0; row < op.rows; ++row) {
    op.log_probabilities[row] = RowPolicy(op.head, op.taken, row).forward().log_probability;
  }
}

}  // namespace qflint::kernels::eigen
