#include "kernels/eigen/kernels.h"
#include "kernels/math/gaussian.h"

namespace qflint::kernels::eigen {

void run(const SmoothActions& op) {
  for (int row = 0; row < op.rows; ++row) {
    for (int column = 0; column < op.size; ++column) smooth_action(op, row, column);
  }
}

}  // namespace qflint::kernels::eigen
