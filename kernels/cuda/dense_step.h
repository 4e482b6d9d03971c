#pragma once

#include "kernels/cuda/product_tile.h"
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

using GradientProduct = Product<WithOnes<Columns>, Columns, StoreGradients>;

/// (x, 1)^T grad
inline GradientProduct gradients_of(const DenseBackward& op, std::size_t index) {
  const DenseLayer& layer = op.layers[index];
  const Matrix x = backward_step(op, index).input;
  return {{op.parameter_gradients ? layer.inputs + 1 : 0, layer.outputs, op.rows},
          {{x.data, x.stride}, layer.inputs},
          {layer.grad.data, layer.grad.stride},
          {{layer.weight_gradient, layer.outputs}, layer.bias_gradient, layer.inputs}};
}

}  // namespace qflint::kernels::cuda
