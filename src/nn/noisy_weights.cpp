#include "nn/noisy_weights.h"

#include <algorithm>

namespace qflint {
namespace {

bool is_dense(const Node& node) { return std::holds_alternative<layers::Dense>(node.layer); }

bool is_deviation(const TensorSpec& tensor) { return tensor.start == TensorSpec::Start::deviation; }

}  // namespace

void add_deviations(Network& network) {
  for (const Node& node : network.nodes()) {
    for (std::size_t i = 0; is_dense(node) && i < node.tensors.size(); ++i) {
      TensorSpec sigma = node.tensors[i];
      sigma.name += "_sigma";
      sigma.start = TensorSpec::Start::deviation;
      network.add_tensor(std::move(sigma));
    }
  }
}

bool NoisyWeights::is_noisy(const Network& network) {
  return std::ranges::any_of(network.tensors(), is_deviation);
}

NoisyWeights::NoisyWeights(kernels::Device& device, const Network& network, const float* parameters,
                           kernels::Draw draw, kernels::Stream stream)
    : device_(device), parameters_(parameters), draw_(draw), stream_(stream) {
  const std::vector<TensorSpec> tensors = network.tensors();
  auto sigma = std::ranges::find_if(tensors, is_deviation);
  if (sigma == tensors.end()) return;
  sample_ = {device, sigma->offset};
  int count = 0;
  for (const Node& node : network.nodes()) {
    if (!is_dense(node)) continue;
    const int inputs = node.tensors[0].fan_in;
    layers_.push_back({inputs, node.shape.size(), count, node.tensors[0].offset,
                       node.tensors[1].offset, sigma[0].offset, sigma[1].offset});
    count += inputs + node.shape.size();
    sigma += 2;
  }
  noise_ = {device, static_cast<std::size_t>(count)};
}

Pass NoisyWeights::serve(Pass pass) const {
  if (!layers_.empty()) pass.use(parameters_, sample_.data());
  return pass;
}

void NoisyWeights::sample(const kernels::ExplorationRates* rates) {
  if (layers_.empty()) return;
  device_.run(
      kernels::DrawNoise{draw_, stream_, rates, static_cast<int>(noise_.size()), noise_.data()});
  for (const NoisyLayer& layer : layers_) {
    const auto tensor = [&](std::size_t mu, std::size_t sigma) {
      return kernels::ApplyNoise::Tensor{parameters_ + mu, parameters_ + sigma,
                                         sample_.data() + mu};
    };
    device_.run(kernels::ApplyNoise{layer.inputs, layer.outputs, noise_.data() + layer.first_noise,
                                    tensor(layer.weights, layer.weights_sigma),
                                    tensor(layer.bias, layer.bias_sigma)});
  }
}

void NoisyWeights::backward(float* gradients) const {
  for (const NoisyLayer& layer : layers_) {
    device_.run(
        kernels::ApplyNoise{layer.inputs,
                            layer.outputs,
                            noise_.data() + layer.first_noise,
                            {nullptr, gradients + layer.weights, gradients + layer.weights_sigma},
                            {nullptr, gradients + layer.bias, gradients + layer.bias_sigma}});
  }
}

}  // namespace qflint
