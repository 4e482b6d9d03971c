// The sum at the end of a residual block (He et al., 2016): y = f(a + b). The grads of a and b both
// equal dL/dz, so there is no backward operation.
#pragma once

#include "kernels/ops/matrix.h"
#include "qflint/settings.hpp"

namespace qflint::kernels {

/// Each matrix is [rows][columns].
struct Add {
  static constexpr const char* name = "add";

  Activation activation;  ///< It must be fusable.
  int rows;
  int columns;
  Matrix a;
  Matrix b;
  Matrix output;
};

}  // namespace qflint::kernels
