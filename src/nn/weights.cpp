#include "nn/weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/require.h"
#include "core/space.h"
#include "kernels/math/philox.h"

namespace qflint {
namespace {

/// Calls visit(the stem of its tensors' names, layer) for each layer, with its offsets into the
/// block.
template <class Visit>
void for_each_layer(const Layouts& layouts, Visit visit) {
  for (std::size_t network = 0; network < layouts.networks().size(); ++network) {
    const std::string prefix =
        layouts.networks().size() > 1 ? fmt::format("actors.{}.", network) : "";
    int index = 0;
    for (LayerLayout layer : layouts[network].layers()) {
      layer.weights += layouts.start(network);
      layer.bias += layouts.start(network);
      visit(fmt::format("{}layers.{}.", prefix, index++), layer);
    }
  }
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

std::vector<Tensor> export_weights(const Layouts& layouts, std::span<const float> block) {
  std::vector<Tensor> tensors;
  for_each_layer(layouts, [&](const std::string& stem, const LayerLayout& layer) {
    std::vector<float> weights(static_cast<std::size_t>(layer.inputs) * layer.outputs);
    for_each_weight(layer,
                    [&](std::size_t here, std::size_t there) { weights[there] = block[here]; });
    const std::span<const float> bias = block.subspan(layer.bias, layer.outputs);
    tensors.push_back({stem + "weight", weight_shape(layer), std::move(weights)});
    tensors.push_back({stem + "bias", {layer.outputs}, {bias.begin(), bias.end()}});
  });
  return tensors;
}

std::vector<float> import_weights(const Layouts& layouts, std::span<const Tensor> tensors) {
  std::vector<float> block;
  std::size_t used = 0;
  for_each_layer(layouts, [&](const std::string& stem, const LayerLayout& layer) {
    const auto& weights = find(tensors, stem + "weight", weight_shape(layer));
    const auto& bias = find(tensors, stem + "bias", {layer.outputs});
    // The block grows only as tensors are found, so a false layout cannot make it huge.
    block.resize(layer.bias);
    for_each_weight(layer,
                    [&](std::size_t here, std::size_t there) { block[here] = weights[there]; });
    block.insert(block.end(), bias.begin(), bias.end());
    used += 2;
  });
  require(tensors.size() == used, "there are {} tensors, but the network has {}", tensors.size(),
          used);
  block.resize(layouts.size());
  return block;
}

std::vector<float> initial_weights(const Layouts& layouts, std::uint64_t seed, int number) {
  std::vector<float> block(layouts.size());
  for_each_layer(layouts, [&](const std::string& /*stem*/, const LayerLayout& layer) {
    const float bound = 1 / std::sqrt(static_cast<float>(layer.inputs));
    const auto fill = [&](std::size_t start, std::size_t count) {
      for (auto i = static_cast<std::uint32_t>(start); i < start + count; ++i) {
        const kernels::RandomBits bits = random_bits(seed, kernels::Stream::weights, number, i);
        block[i] = bound * (2 * kernels::uniform_unit(bits.x) - 1);
      }
    };
    fill(layer.weights, static_cast<std::size_t>(layer.inputs) * layer.outputs);
    fill(layer.bias, layer.outputs);
  });
  return block;
}

}  // namespace qflint
