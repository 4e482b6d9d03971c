#include "nn/dense_pass.h"

namespace qflint {

DensePass::DensePass(kernels::Device& device, std::span<const LayerLayout> layers, int rows,
                     Ends ends, const float* parameters, float* gradients)
    : device_(&device), input_(ends.input) {
  for (const LayerLayout& layer : layers) {
    // A hidden layer has a matrix of its own wherever the last layer is given one.
    const auto like = [&](kernels::Matrix end) -> kernels::Matrix {
      if (&layer == &layers.back() || end.data == nullptr) return end;
      return {buffers_.emplace_back(device, static_cast<std::size_t>(rows) * layer.outputs).data(),
              layer.outputs};
    };
    layers_.push_back({layer.inputs, layer.outputs, layer.activation, parameters + layer.weights,
                       parameters + layer.bias, like(ends.output), like(ends.output_grad)});
    if (gradients == nullptr) continue;
    layers_.back().weight_gradient = gradients + layer.weights;
    layers_.back().bias_gradient = gradients + layer.bias;
  }
}

void DensePass::use(const float* from, const float* to) {
  for (kernels::DenseLayer& layer : layers_) move_parameters(layer, from, to);
}

void DensePass::forward(int rows, const std::int32_t* only_column) {
  device_->run(kernels::DenseForward{layers_, input_, rows, only_column});
}

void DensePass::backward(int rows, InputGrad input, const std::int32_t* only_column) {
  device_->run(
      kernels::DenseBackward{.layers = layers_,
                             .input = input_,
                             .rows = rows,
                             .only_column = only_column,
                             .parameter_gradients = layers_.front().weight_gradient != nullptr,
                             .input_grad = input.grad,
                             .input_begin = input.begin,
                             .input_count = input.count,
                             .input_activation = input.activation});
}

}  // namespace qflint
