#include "nn/pass.h"

namespace qflint {

Pass::Pass(kernels::Device& device, const Layout& layout, int rows, void* input,
           const float* parameters, float* gradients)
    : device_(device),
      parameters_(parameters),
      input_shape_(layout.input()),
      outputs_(layout.outputs()),
      dueling_(layout.dueling()),
      factors_(layout.factors()) {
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
  if (layout.text()) {
    text_.emplace(device, *layout.text(), rows, static_cast<const std::int32_t*>(input), parameters,
                  gradients);
    dense_.input = {text_->output(), layers.front().inputs};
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
  dense_.output_grad = {take(backward_rows * width), width};
  dense_pass_.emplace(device, layers, rows, dense_, parameters, gradients);
  streams_ = factors_ ? take(forward_rows * factors_->outputs()) : dense_.output.data;
  streams_grad_ = factors_ ? take(backward_rows * factors_->outputs()) : dense_.output_grad.data;
  output_ = dueling_ ? take(forward_rows * outputs_) : streams_;
  output_grad_ = dueling_ ? take(backward_rows * outputs_) : streams_grad_;
}

float* Pass::take(std::size_t floats) { return buffers_.emplace_back(device_, floats).data(); }

void Pass::use(const float* parameters) {
  if (text_) text_->use(parameters);
  for (kernels::ConvolutionLayer& layer : convolutions_)
    move_parameters(layer, parameters_, parameters);
  dense_pass_->use(parameters_, parameters);
  parameters_ = parameters;
}

void Pass::forward(int rows, const std::int32_t* only_column) {
  if (bytes_to_scale_ != nullptr) {
    device_.run(kernels::ScaleBytes{bytes_to_scale_, dense_.input.data,
                                    static_cast<std::size_t>(rows) * input_shape_.size()});
  }
  if (text_) text_->forward(rows);
  for (const kernels::ConvolutionLayer& layer : convolutions_) {
    device_.run(kernels::ConvolutionForward{layer, rows});
  }
  dense_pass_->forward(rows, mixes_columns() ? nullptr : only_column);
  if (factors_)
    device_.run(kernels::FactoredForward{*factors_, rows, dense_.output.data, streams_});
  if (dueling_) device_.run(kernels::DuelingForward{streams_, output_, rows, outputs_});
}

void Pass::backward(int rows, const std::int32_t* only_column) {
  if (dueling_) {
    device_.run(kernels::DuelingBackward{output_grad_, streams_grad_, rows, outputs_});
  }
  if (factors_) {
    device_.run(kernels::FactoredBackward{*factors_, rows, streams_grad_, dense_.output_grad.data});
  }
  DensePass::InputGrad below = {};
  const int features = dense_.input.stride;
  if (text_) below = {{text_->output_grad(), features}, 0, features, Activation::identity};
  if (!convolutions_.empty()) {
    below = {{convolutions_.back().grad, features}, 0, features, convolutions_.back().activation};
  }
  dense_pass_->backward(rows, below, mixes_columns() ? nullptr : only_column);
  if (text_) text_->backward(rows);
  for (std::size_t i = convolutions_.size(); i-- > 0;) {
    kernels::ConvolutionBackward convolution = {convolutions_[i], rows};
    if (i > 0) {
      convolution.input_grad = convolutions_[i - 1].grad;
      convolution.input_activation = convolutions_[i - 1].activation;
    }
    device_.run(convolution);
  }
}

}  // namespace qflint
