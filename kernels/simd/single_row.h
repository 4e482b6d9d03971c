#pragma once

#include "kernels/ops/dense.h"

namespace qflint::kernels::simd {

/// The forward pass of a stack of dense layers on one example, as in acting.
void forward_single_row(const DenseForward& op);

}  // namespace qflint::kernels::simd
