// The last layer of a Q-network, when only the action taken matters. Each example then touches one
// column of the weights, not all of them.
#pragma once

#include "kernels/ops/dense.h"
#include "kernels/simd/matmul.h"

namespace qflint::kernels::simd {

/// The columns are read from a transposed copy, which must fit in the scratch twice and be worth
/// making.
inline bool suits_one_hot(const DenseLayer& layer, int rows) {
  return rows >= 8 && layer.activation == Activation::identity &&
         2 * (layer.inputs + std::ptrdiff_t{16}) * layer.outputs <= packed_floats;
}

struct OneHotLayer {
  const DenseLayer& layer;
  Matrix input;
  int rows;
  const std::int32_t* columns;
  float* scratch;
};

void forward_one_hot(const OneHotLayer& head);

/// Writes the layer's gradients, and the grad of the layer below, which ends in
/// `below_activation`.
void backward_one_hot(const OneHotLayer& head, Matrix below_grad, Activation below_activation);

}  // namespace qflint::kernels::simd
