#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const Rearrange& op) {
  for (int row = 0; row < op.rows; ++row) {
    for (int column = 0; column < op.columns(); ++column) {
      op.output.row(row)[column] = op.input.row(row)[op.source(column)];
    }
  }
}

}  // namespace qflint::kernels::eigen
