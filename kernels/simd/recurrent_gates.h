// The arithmetic of kernels/math/recurrent.h, on all the units of one sequence at one step.
#pragma once

#include "kernels/ops/recurrent.h"

namespace qflint::kernels::simd {

/// Turns the pre-activations z into the gates, in place, and advances the hidden state.
void forward_gates(const RecurrentShape& shape, float* z, float* state);

/// Turns the gates into dz, in place, where dh = `from_above` + `from_later`. `carry` comes in as
/// the next step's, and leaves as this step's.
void backward_gates(const RecurrentShape& shape, float* z, const float* previous,
                    const float* from_above, const float* from_later, float* carry);

}  // namespace qflint::kernels::simd
