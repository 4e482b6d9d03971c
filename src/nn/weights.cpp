#include "nn/weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/require.h"
#include "core/space.h"
#include "kernels/math/philox.h"

namespace qflint {
namespace {

std::string tensor_name(std::size_t layer, const char* part) {
  return fmt::format("layers.{}.{}", layer, part);
}

std::vector<std::int64_t> weight_shape(const LayerLayout& layer) {
  if (!layer.convolution) return {layer.outputs, layer.inputs};
  return {layer.outputs, layer.depth, layer.convolution->kernel_height,
          layer.convolution->kernel_width};
}

/// Calls visit(index in the block, index in PyTorch's tensor) for each weight. The kernels have
/// [pixel][depth][output] where PyTorch has [output][depth][pixel], both in a convolution and in
/// the dense layer that follows one.
template <class Visit>
void for_each_weight(const LayerLayout& layer, Visit visit) {
  const std::size_t pixels = layer.inputs / layer.depth;
  std::size_t here = layer.weights;
  for (int input = 0; input < layer.inputs; ++input) {
    const std::size_t column = input % layer.depth * pixels + input / layer.depth;
    for (int output = 0; output < layer.outputs; ++output) {
      visit(here++, static_cast<std::size_t>(output) * layer.inputs + column);
    }
  }
}

const std::vector<float>& find(std::span<const Tensor> tensors, const std::string& name,
                               const std::vector<std::int64_t>& shape) {
  const auto tensor = std::ranges::find(tensors, name, &Tensor::name);
  require(tensor != tensors.end(), "the tensor '{}' is missing", name);
  require(tensor->shape == shape, "the tensor '{}' has the shape {}, but the network needs {}",
          name, fmt::join(tensor->shape, "x"), fmt::join(shape, "x"));
  require(all_finite(tensor->values), "the tensor '{}' holds a value that is not finite", name);
  return tensor->values;
}

}  // namespace

std::vector<Tensor> export_weights(const Layout& layout, std::span<const float> block) {
  std::vector<Tensor> tensors;
  for (std::size_t i = 0; i < layout.layers().size(); ++i) {
    const LayerLayout& layer = layout.layers()[i];
    std::vector<float> weights(static_cast<std::size_t>(layer.inputs) * layer.outputs);
    for_each_weight(layer,
                    [&](std::size_t here, std::size_t there) { weights[there] = block[here]; });
    const std::span<const float> bias = block.subspan(layer.bias, layer.outputs);
    tensors.push_back({tensor_name(i, "weight"), weight_shape(layer), std::move(weights)});
    tensors.push_back({tensor_name(i, "bias"), {layer.outputs}, {bias.begin(), bias.end()}});
  }
  return tensors;
}

std::vector<float> import_weights(const Layout& layout, std::span<const Tensor> tensors) {
  std::vector<float> block;
  for (std::size_t i = 0; i < layout.layers().size(); ++i) {
    const LayerLayout& layer = layout.layers()[i];
    const auto& weights = find(tensors, tensor_name(i, "weight"), weight_shape(layer));
    const auto& bias = find(tensors, tensor_name(i, "bias"), {layer.outputs});
    // The block grows only as tensors are found, so a false layout cannot make it huge.
    block.resize(layer.bias);
    for_each_weight(layer,
                    [&](std::size_t here, std::size_t there) { block[here] = weights[there]; });
    block.insert(block.end(), bias.begin(), bias.end());
  }
  require(tensors.size() == 2 * layout.layers().size(),
          "there are {} tensors, but the network has {}", tensors.size(),
          2 * layout.layers().size());
  block.resize(layout.size());
  return block;
}

std::vector<float> initial_weights(const Layout& layout, std::uint64_t seed, int network) {
  std::vector<float> block(layout.size());
  for (const LayerLayout& layer : layout.layers()) {
    const float bound = 1 / std::sqrt(static_cast<float>(layer.inputs));
    const auto fill = [&](std::size_t start, std::size_t count) {
      for (auto i = static_cast<std::uint32_t>(start); i < start + count; ++i) {
        const kernels::RandomBits bits = random_bits(seed, kernels::Stream::weights, network, i);
        block[i] = bound * (2 * kernels::uniform_unit(bits.x) - 1);
      }
    };
    fill(layer.weights, static_cast<std::size_t>(layer.inputs) * layer.outputs);
    fill(layer.bias, layer.outputs);
  }
  return block;
}

}  // namespace qflint
