#pragma once

#include <cstddef>

#include "kernels/simd/arena.h"

namespace qflint::kernels::simd {

/// The sums z = v W of a recurrent layer's lone sequence, whose time goes on reading W at every
/// step. Its inputs' part of z does not wait for h, so that is one matmul for many steps, and only
/// h's rows are read again.
class LoneSums {
 public:
  /// It takes nothing from the arena if there are several sequences.
  LoneSums(Arena& arena, const RecurrentForward& op);

  /// For each t in turn.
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
