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

  std::span<const LayerLayout> layers = layout.layers();
  ElementType type = input_shape_.type;
  dense_.input = {static_cast<float*>(input), input_shape_.size()};
  if (type == ElementType::uint8 && !layers.front().convolution) {
    bytes_to_scale_ = static_cast<const std::uint8_t*>(input);
    dense_.input.data = take(forward_rows * input_shape_.size());
  }
  for (; layers.front().convolution; layers = layers.subspan(1)) {
    const LayerLayout& layer = layers.front();
    dense_.input = {take(forward_rows * layer.output_size()), layer.output_size()};
    convolutions_.push_back({*layer.convolution, layer.activation, input, type,
                             parameters + layer.weights, parameters + layer.bias, dense_.input.data,
                             take(backward_rows * layer.output_size()), gradient(layer.weights),
                             gradient(layer.bias)});
    input = dense_.input.data;
    type = ElementType::float32;
  }

  const int width = layers.back().outputs;
  dense_.output = {take(forward_rows * width), width};
  dense_.output_delta = {take(backward_rows * width), width};
  dense_pass_.emplace(device, layers, rows, dense_, parameters, gradients);
  output_ = dueling_ ? take(forward_rows * outputs_) : dense_.output.data;
  output_delta_ = dueling_ ? take(backward_rows * outputs_) : dense_.output_delta.data;
}

float* Pass::take(std::size_t floats) { return buffers_.emplace_back(device_, floats).data(); }

void Pass::forward(int rows, const std::int32_t* only_column) {
  if (bytes_to_scale_ != nullptr) {
    device_.run(kernels::ScaleBytes{bytes_to_scale_, dense_.input.data,
                                    static_cast<std::size_t>(rows) * input_shape_.size()});
  }
  for (const kernels::ConvolutionLayer& layer : convolutions_) {
    device_.run(kernels::ConvolutionForward{layer, rows});
  }
  dense_pass_->forward(rows,
                       dueling_ ? nullptr : only_column);  // A dueling head mixes its columns.
  if (dueling_) device_.run(kernels::DuelingForward{dense_.output.data, output_, rows, outputs_});
}

void Pass::backward(int rows, const std::int32_t* only_column) {
  if (dueling_) {
    device_.run(kernels::DuelingBackward{output_delta_, dense_.output_delta.data, rows, outputs_});
  }
  DensePass::InputDelta below = {};
  if (!convolutions_.empty()) {
    const int features = dense_.input.stride;
    below = {{convolutions_.back().delta, features}, 0, features, convolutions_.back().activation};
  }
  dense_pass_->backward(rows, below, dueling_ ? nullptr : only_column);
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
