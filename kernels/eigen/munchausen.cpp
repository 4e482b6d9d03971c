#include "kernels/math/munchausen.h"

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const Munchausen& op) {
  for (int row = 0; row < op.rows; ++row) munchausen_row(op, row);
}

}  // namespace qflint::kernels::eigen
