// The arithmetic of kernels/math/lstm.h, on all the units of one sentence at one step.
#pragma once

namespace qflint::kernels::simd {

struct LstmUnits {
  int count;
  float* gates;                 ///< [4][count]
  const float* previous_cells;  ///< It may be `cells` itself.
  float* cells;
};

/// Turns z into the gates, and writes c and h.
void forward_gates(const LstmUnits& units, float* hidden);

/// Turns the gates into dz, given dh in two parts. `carry` is f dc: the next step's, then this
/// one's.
void backward_gates(const LstmUnits& units, const float* from_above, const float* from_later,
                    float* carry);

}  // namespace qflint::kernels::simd
