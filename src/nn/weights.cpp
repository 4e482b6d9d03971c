#include "nn/weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/require.h"
#include "core/space.h"
#include "kernels/math/gaussian.h"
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
    int index = layouts[network].text() ? 2 : 0;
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

/// A tensor of the embedding or the LSTM.
struct TextTensor {
  std::string name;
  std::vector<std::int64_t> shape;
  std::size_t start;
  bool transposed = false;

  [[nodiscard]] std::size_t size() const {
    return shape.size() == 1 ? shape[0] : shape[0] * shape[1];
  }

  /// Where an element of PyTorch's tensor is in the block.
  [[nodiscard]] std::size_t place(std::size_t i) const {
    return start + (transposed ? i % shape[1] * shape[0] + i / shape[1] : i);
  }
};

/// In the order of the block. Only a lone network reads text.
std::vector<TextTensor> text_tensors(const Layouts& layouts) {
  const std::optional<TextLayout>& text = layouts[0].text();
  if (!text) return {};
  const auto [inputs, units] = text->lstm;
  const int gates = text->lstm.gates();
  const auto row = [&](std::size_t index) { return text->lstm_weights + index * gates; };
  return {{"layers.0.weight", {text->words, inputs}, text->embeddings},
          {"layers.1.weight_ih_l0", {gates, inputs}, row(0), true},
          {"layers.1.weight_hh_l0", {gates, units}, row(inputs), true},
          {"layers.1.bias_ih_l0", {gates}, row(inputs + units)},
          {"layers.1.bias_hh_l0", {gates}, row(inputs + units + 1)}};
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
  for (const TextTensor& tensor : text_tensors(layouts)) {
    std::vector<float> values(tensor.size());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = block[tensor.place(i)];
    tensors.push_back({tensor.name, tensor.shape, std::move(values)});
  }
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
  for (const TextTensor& tensor : text_tensors(layouts)) {
    const std::vector<float>& values = find(tensors, tensor.name, tensor.shape);
    block.resize(tensor.start + values.size());
    for (std::size_t i = 0; i < values.size(); ++i) block[tensor.place(i)] = values[i];
    ++used;
  }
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
  const auto bits_of = [&](std::size_t i) {
    return random_bits(seed, kernels::Stream::weights, number, static_cast<std::uint32_t>(i));
  };
  const auto fill = [&](std::size_t start, std::size_t count, int inputs) {
    const float bound = 1 / std::sqrt(static_cast<float>(inputs));
    for (std::size_t i = start; i < start + count; ++i) {
      block[i] = bound * (2 * kernels::uniform_unit(bits_of(i).x) - 1);
    }
  };
  if (const std::optional<TextLayout>& text = layouts[0].text()) {
    // The first row is padding's, which stays zero.
    for (std::size_t i = text->lstm.inputs; i < text->embedding_count(); ++i) {
      block[text->embeddings + i] = kernels::standard_normal(bits_of(text->embeddings + i));
    }
    fill(text->lstm_weights, text->weight_count(), text->lstm.units);
  }
  for_each_layer(layouts, [&](const std::string& /*stem*/, const LayerLayout& layer) {
    fill(layer.weights, static_cast<std::size_t>(layer.inputs) * layer.outputs, layer.inputs);
    fill(layer.bias, layer.outputs, layer.inputs);
  });
  return block;
}

}  // namespace qflint
