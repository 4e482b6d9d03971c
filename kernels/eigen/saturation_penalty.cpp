#include "kernels/math/saturation_penalty.h"

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const SaturationPenalty& op) {
  for (int row = 0; row < op.rows; ++row) {
    for (int column = 0; column < op.size; ++column) penalise_saturation(op, row, column);
  }
}

}  // namespace qflint::kernels::eigen
