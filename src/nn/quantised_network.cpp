#include "nn/quantised_network.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/require.h"
#include "kernels/host.h"

namespace qflint {
namespace {

/// The most weights per filter for which a sum of products of quantised values fits in 32 bits.
constexpr int max_taps = INT32_MAX / kernels::max_quantised / kernels::max_quantised;

/// The layout of a dense or convolutional layer's int8 weights. A convolution's `inputs` are the
/// weights of one filter.
struct WeightLayout {
  explicit WeightLayout(const Node& node)
      : weights(node.tensors[0]),
        outputs(static_cast<int>(weights.shape[0])),
        inputs(static_cast<int>(weights.size() / outputs)) {
    dense.outputs = outputs;
    const auto* layer = std::get_if<layers::Conv2d>(&node.layer);
    convolves = layer != nullptr;
    if (convolves) convolution.shape = layer->shape;
  }

  /// The number of int8 weights, with padding. A convolution's are [quad][output][4], where a quad
  /// is four adjacent inputs, and a dense layer's are [input][output].
  [[nodiscard]] std::size_t count() const {
    return kernels::padded_outputs(outputs) * (convolves ? 4 * convolution.padded_quads() : inputs);
  }

  /// Calls visit(index in the block, index among the int8 weights, output) for each weight.
  template <class Visit>
  void for_each(Visit visit) const {
    const int width = convolution.shape.kernel_width;
    std::size_t here = weights.offset;
    for (int input = 0; input < inputs; ++input) {
      const int pixel = input / weights.depth;
      const std::ptrdiff_t first =
          convolves ? convolution.place(pixel / width, pixel % width, input % weights.depth, 0)
                    : dense.place(input, 0);
      for (int output = 0; output < outputs; ++output) {
        visit(here++, first + output * (convolves ? 4 : 1), output);
      }
    }
  }

  const TensorSpec& weights;
  int outputs;
  int inputs;
  bool convolves;
  kernels::QuantisedDense dense = {};
  kernels::QuantisedConvolution convolution = {};
};

/// The scale that maps an output's largest weight to 127. It has only 16 significant bits, so int8
/// * scale is exact in a float, and weights that are quantised already come out unchanged.
float scale_for(float largest_magnitude) {
  if (largest_magnitude < 1e-30F) return 1;
  return std::bit_cast<float>(
      std::bit_cast<std::uint32_t>(largest_magnitude / kernels::max_quantised) & ~0xFFU);
}

std::int8_t quantise(float weight, float scale) {
  return static_cast<std::int8_t>(std::lrint(weight / scale));
}

}  // namespace

QuantisedTensor::QuantisedTensor(const Tensor& weights)
    : scales{weights.name + scale_suffix, {weights.shape[0]}, {}} {
  const std::size_t inputs = weights.values.size() / weights.shape[0];
  for (std::size_t start = 0; start < weights.values.size(); start += inputs) {
    const std::span row(&weights.values[start], inputs);
    const auto [least, most] = std::ranges::minmax(row);
    const float scale = scales.values.emplace_back(scale_for(std::max(-least, most)));
    for (const float weight : row) values.push_back(quantise(weight, scale));
  }
}

QuantisedNetwork::QuantisedNetwork(const Network& network, std::span<const float> block) {
  nodes_.reserve(network.nodes().size());
  for (const Node& node : network.nodes()) {
    require(node.shape.type != ElementType::text,
            "int8 is for dense and convolutional networks, and this one reads text");
    Weights& own = nodes_.emplace_back();
    if (traits_of(node.layer).int8) {
      round(node, block, own);
    } else if (!node.tensors.empty()) {
      const TensorSpec& last = node.tensors.back();
      own.floats.assign(&block[node.tensors[0].offset], &block[last.offset] + last.size());
    }
  }
}

void QuantisedNetwork::round(const Node& node, std::span<const float> block, Weights& own) {
  const WeightLayout layout(node);
  require(!layout.convolves || layout.inputs <= max_taps,
          "an int8 convolution has at most {} weights a filter, not {}", max_taps, layout.inputs);
  const std::size_t outputs = kernels::padded_outputs(layout.outputs);
  own = {std::vector<float>(outputs), kernels::allocate_on_host(layout.count()),
         std::vector<float>(outputs), std::vector<std::int32_t>(outputs)};
  std::copy_n(&block[node.tensors[1].offset], layout.outputs, own.floats.begin());

  layout.for_each([&](std::size_t here, std::size_t /*there*/, int output) {
    own.scales[output] = std::max(own.scales[output], std::abs(block[here]));
  });
  for (float& scale : own.scales) scale = scale_for(scale);
  auto* values = static_cast<std::int8_t*>(own.values.get());
  layout.for_each([&](std::size_t here, std::size_t there, int output) {
    values[there] = quantise(block[here], own.scales[output]);
    if (layout.convolves) own.totals[output] += values[there];
  });
  own.view = {
      values, own.scales.data(), own.floats.data(), own.totals.data(),
      layout.convolves ? kernels::simd::request_amx_for(layout.convolution) : kernels::Amx::absent};
}

kernels::Amx QuantisedNetwork::amx() const {
  for (const Weights& own : nodes_) {
    if (own.view.amx != kernels::Amx::absent) return own.view.amx;
  }
  return kernels::Amx::absent;
}

std::vector<float> QuantisedNetwork::expand(const Network& network) const {
  std::vector<float> block(network.size());
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    const Node& node = network.nodes()[i];
    const Weights& own = nodes_[i];
    if (own.values) {
      const WeightLayout layout(node);
      std::copy_n(own.floats.begin(), layout.outputs, &block[node.tensors[1].offset]);
      layout.for_each([&](std::size_t here, std::size_t there, int output) {
        block[here] = static_cast<float>(own.view.values[there]) * own.scales[output];
      });
    } else if (!node.tensors.empty()) {
      std::ranges::copy(own.floats, &block[node.tensors[0].offset]);
    }
  }
  return block;
}

}  // namespace qflint
