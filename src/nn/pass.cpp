#include "nn/pass.h"

namespace qflint {

Pass::Pass(kernels::Device& device, const Layout& layout, int rows, void* input,
           const float* parameters, float* gradients)
    : device_(device),
      input_shape_(layout.input()),
      outputs_(layout.outputs()),
      dueling_(layout.dueling()) {
  const std::size_t forward_rows = rows;
  const std::size_t backward_rows = gradients != nullptr ? rows : 0;
  const auto gradient = [&](std::size_t offset) {
    return gradients != nullptr ? gradients + offset : nullptr;
  };

  ElementType type = input_shape_.type;
  dense_input_ = {static_cast<float*>(input), input_shape_.size()};
  if (type == ElementType::uint8 && !layout.layers().front().convolution) {
    bytes_to_scale_ = static_cast<const std::uint8_t*>(input);
    dense_input_.data = take(forward_rows * input_shape_.size());
  }
  for (const LayerLayout& layer : layout.layers()) {
    output_ = take(forward_rows * layer.output_size());
    output_delta_ = take(backward_rows * layer.output_size());
    const float* weights = parameters + layer.weights;
    const float* bias = parameters + layer.bias;
    if (layer.convolution) {
      convolutions_.push_back({*layer.convolution, layer.activation, input, type, weights, bias,
                               output_, output_delta_, gradient(layer.weights),
                               gradient(layer.bias)});
      input = output_;
      type = ElementType::float32;
      dense_input_ = {output_, layer.output_size()};
    } else {
      dense_.push_back({layer.inputs,
                        layer.outputs,
                        layer.activation,
                        weights,
                        bias,
                        {output_, layer.outputs},
                        {output_delta_, layer.outputs},
                        gradient(layer.weights),
                        gradient(layer.bias)});
    }
  }
  if (dueling_) {
    output_ = take(forward_rows * outputs_);
    output_delta_ = take(backward_rows * outputs_);
  }
}

float* Pass::take(std::size_t floats) { return buffers_.emplace_back(device_, floats).data(); }

void Pass::forward(int rows, const std::int32_t* only_column) {
  if (bytes_to_scale_ != nullptr) {
    device_.run(kernels::ScaleBytes{bytes_to_scale_, dense_input_.data,
                                    static_cast<std::size_t>(rows) * input_shape_.size()});
  }
  for (const kernels::ConvolutionLayer& layer : convolutions_) {
    device_.run(kernels::ConvolutionForward{layer, rows});
  }
  // A dueling head mixes every column into each value.
  device_.run(kernels::DenseForward{dense_, dense_input_, rows, dueling_ ? nullptr : only_column});
  if (dueling_)
    device_.run(kernels::DuelingForward{dense_.back().output.data, output_, rows, outputs_});
}

void Pass::backward(int rows, const std::int32_t* only_column) {
  if (dueling_) {
    device_.run(kernels::DuelingBackward{output_delta_, dense_.back().delta.data, rows, outputs_});
  }
  kernels::DenseBackward dense = {dense_, dense_input_, rows, dueling_ ? nullptr : only_column};
  if (!convolutions_.empty()) {
    dense.input_delta = {convolutions_.back().delta, dense_input_.stride};
    dense.input_count = dense_input_.stride;
    dense.input_activation = convolutions_.back().activation;
  }
  device_.run(dense);
  for (std::size_t i = convolutions_.size(); i-- > 0;) {
    kernels::ConvolutionBackward convolution = {convolutions_[i], rows};
    if (i > 0) {
      convolution.input_delta = convolutions_[i - 1].delta;
      convolution.input_activation = convolutions_[i - 1].activation;
    }
    device_.run(convolution);
  }
}

}  // namespace qflint
