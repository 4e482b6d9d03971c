#include "kernels/math/cloning.h"

#include "kernels/eigen/kernels.h"
#include "kernels/eigen/maps.h"

namespace qflint::kernels::eigen {

void run(const DiscreteCloningLoss& op) {
  for (int row = 0; row < op.rows; ++row) clone_choice(op, row);
}

void run(const ContinuousCloningLoss& op) {
  const float magnitudes = array(op.q, op.q_count).abs().sum();
  for (int row = 0; row < op.rows; ++row) {
    for (int column = 0; column < op.size; ++column) clone_action(op, row, column, magnitudes);
  }
}

}  // namespace qflint::kernels::eigen
