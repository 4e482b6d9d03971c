// The sum that closes a residual block (He et al., 2016): y = f(a + b). Going backward, each of a
// and b gets dL/dz as it is, so there is no operation for that.
#pragma once

#include "kernels/ops/matrix.h"
#include "qflint/settings.hpp"

namespace qflint::kernels {

/// Each matrix is [rows][columns].
struct Add {
  static constexpr const char* name = "add";

  Activation activation;  ///< A fusable one.
  int rows;
  int columns;
  Matrix a;
  Matrix b;
  Matrix output;
};

}  // namespace qflint::kernels
