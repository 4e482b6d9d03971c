#include "kernels/eigen/kernels.h"
#include "kernels/eigen/maps.h"

namespace qflint::kernels::eigen {

void run(const DenseForward& op) {
  Matrix input = op.input;
  for (const DenseLayer& layer : op.layers) {
    const auto x = matrix(input, op.rows, layer.inputs);
    const auto w = matrix(layer.weights, layer.inputs, layer.outputs);
    auto y = matrix(layer.output, op.rows, layer.outputs);
    y.noalias() = x * w;
    add_bias_and_activate(y, layer.bias, layer.activation);
    input = layer.output;
  }
}

void run(const DenseBackward& op) {
  for (std::size_t i = op.layers.size(); i-- > 0;) {
    const DenseLayer& layer = op.layers[i];
    const auto x = matrix(i > 0 ? op.layers[i - 1].output : op.input, op.rows, layer.inputs);
    const auto w = matrix(layer.weights, layer.inputs, layer.outputs);
    const auto grad = matrix(layer.grad, op.rows, layer.outputs);

    if (op.parameter_gradients) {
      matrix(layer.weight_gradient, layer.inputs, layer.outputs).noalias() = x.transpose() * grad;
      matrix(layer.bias_gradient, 1, layer.outputs) = grad.colwise().sum();
    }
    if (i > 0) {
      auto below = matrix(op.layers[i - 1].grad, op.rows, layer.inputs);
      below.noalias() = grad * w.transpose();
      back_through(op.layers[i - 1].activation, x, below);
    } else if (op.input_grad.data != nullptr) {
      auto below = matrix(op.input_grad, op.rows, op.input_count);
      below.noalias() = grad * w.middleRows(op.input_begin, op.input_count).transpose();
      back_through(op.input_activation, x.middleCols(op.input_begin, op.input_count), below);
    }
  }
}

}  // namespace qflint::kernels::eigen
