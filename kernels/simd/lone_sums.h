#pragma once

#include <cstddef>

#include "kernels/simd/arena.h"

namespace qflint::kernels::simd {

/// The gates' pre-activations z = v W of a recurrent layer, for a batch of one sequence. Its time
/// goes on reading W at every step. The inputs' part of z does not depend on the hidden state h, so
/// it is one matmul for many steps, and only the rows of W that multiply h are read each step.
class LoneSums {
 public:
  /// It takes nothing from the arena if there are several sequences.
  LoneSums(Arena& arena, const RecurrentForward& op);

  /// Computes z for step t of `length`. The steps must come in order.
  void find(int t, int length, const float* h, float* z) const;

 private:
  [[nodiscard]] const float* weights(int row) const { return op_.layer.weights + row * gates_; }

  void take_inputs(std::ptrdiff_t first, int count) const;

  const RecurrentForward& op_;
  RecurrentShape shape_ = op_.layer.shape;
  std::ptrdiff_t gates_ = shape_.gates();
  float* bias_ = nullptr;
  float* of_inputs_ = nullptr;  ///< [steps_at_once][gates]
  float* packed_ = nullptr;
  float* strips_ = nullptr;
};

}  // namespace qflint::kernels::simd
