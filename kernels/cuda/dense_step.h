#pragma once

#include "kernels/cuda/operands.h"
#include "kernels/ops/dense.h"

namespace qflint::kernels::cuda {

/// One layer's part in a backward pass.
struct BackwardStep {
  Matrix input;
  int count;             ///< Inputs whose grad is wanted, if any.
  const float* weights;  ///< From the first of those inputs on.
  StoreGrad store;
};

inline BackwardStep backward_step(const DenseBackward& op, std::size_t index) {
  const DenseLayer& layer = op.layers[index];
  if (index > 0) {
    const DenseLayer& below = op.layers[index - 1];
    return {
        below.output, layer.inputs, layer.weights, {below.grad, below.output, below.activation}};
  }
  return {op.input,
          op.input_grad.data != nullptr ? op.input_count : 0,
          layer.weights + std::ptrdiff_t{op.input_begin} * layer.outputs,
          {op.input_grad, {op.input.data + op.input_begin, op.input.stride}, op.input_activation}};
}

}  // namespace qflint::kernels::cuda
