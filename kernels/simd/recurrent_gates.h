// The arithmetic of kernels/math/recurrent.h, on all the units of one sequence at one step.
#pragma once

#include "kernels/ops/recurrent.h"

namespace qflint::kernels::simd {

/// Turns z into the gates, and moves the state on.
void forward_gates(const RecurrentShape& shape, float* z, float* state);

/// Turns the gates into dz, given dh in two parts. `carry` is the next step's, then this one's.
void backward_gates(const RecurrentShape& shape, float* z, const float* previous,
                    const float* from_above, const float* from_later, float* carry);

}  // namespace qflint::kernels::simd
