#include "nn/text_encoder.h"

#include "core/tokeniser.h"

namespace qflint {

static_assert(Tokeniser::padding == kernels::padding_token);

TextEncoder::TextEncoder(kernels::Device& device, const TextLayout& layout, int rows,
                         const std::int32_t* tokens, const float* parameters, float* gradients)
    : device_(device),
      layout_(layout),
      tokens_(tokens),
      parameters_(parameters),
      gradients_(gradients),
      positions_(static_cast<std::size_t>(rows) * layout.steps),
      embedded_(take_with_grad(positions_ * layout.lstm.inputs)),
      lstm_{layout.lstm,
            parameters + layout.lstm_weights,
            {take(positions_ * layout.lstm.joined()), take(positions_ * layout.lstm.gates()),
             take(positions_ * layout.lstm.units)}},
      hidden_(take_with_grad(positions_ * layout.lstm.units)),
      means_(take_with_grad(static_cast<std::size_t>(rows) * layout.lstm.units)) {}

float* TextEncoder::take(std::size_t floats) {
  return buffers_.emplace_back(device_, floats).data();
}

TextEncoder::Activations TextEncoder::take_with_grad(std::size_t floats) {
  return {take(floats), take(gradients_ != nullptr ? floats : 0)};
}

void TextEncoder::use(const float* parameters) {
  parameters_ = parameters;
  lstm_.weights = parameters + layout_.lstm_weights;
}

void TextEncoder::forward(int rows) {
  const kernels::Sentences sentences = {tokens_, rows, layout_.steps};
  device_.run(kernels::EmbeddingForward{sentences, lstm_.shape.inputs,
                                        parameters_ + layout_.embeddings, embedded_.values});
  device_.run(kernels::LstmForward{sentences, lstm_, embedded_.values, hidden_.values,
                                   /*for_backward=*/gradients_ != nullptr});
  device_.run(
      kernels::MeanPoolForward{sentences, lstm_.shape.units, hidden_.values, means_.values});
}

void TextEncoder::backward(int rows) {
  const kernels::Sentences sentences = {tokens_, rows, layout_.steps};
  device_.run(kernels::MeanPoolBackward{sentences, lstm_.shape.units, means_.grad, hidden_.grad});
  device_.run(kernels::LstmBackward{sentences, lstm_, hidden_.grad, embedded_.grad,
                                    gradients_ + layout_.lstm_weights});
  device_.run(kernels::EmbeddingBackward{sentences, lstm_.shape.inputs, layout_.words,
                                         embedded_.grad, gradients_ + layout_.embeddings});
}

}  // namespace qflint
