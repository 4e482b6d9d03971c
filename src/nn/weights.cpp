#include "nn/weights.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.h"
#include "kernels/math/gaussian.h"
#include "kernels/math/philox.h"

namespace qflint {
namespace {

/// Stands for infinity. Every tensor must be finite, even after a target network's averaging.
constexpr float no_limit = 1e38F;

/// Calls visit(index in the block, index in PyTorch's tensor) for each value.
template <class Visit>
void for_each_value(const TensorSpec& tensor, Visit visit) {
  const std::size_t outputs = tensor.depth > 0 ? tensor.shape[0] : 1;
  const std::size_t inputs = tensor.size() / outputs;
  const std::size_t depth = std::max(tensor.depth, 1);
  std::size_t here = tensor.offset;
  for (std::size_t pixel = 0; pixel < inputs / depth; ++pixel) {
    for (std::size_t column = pixel; column < inputs; column += inputs / depth) {
      for (std::size_t output = 0; output < outputs; ++output) {
        visit(here++, output * inputs + column);
      }
    }
  }
}

std::vector<float> read_tensor(const TensorSpec& tensor, std::span<const float> block) {
  std::vector<float> values(tensor.size());
  for_each_value(tensor, [&](std::size_t here, std::size_t there) { values[there] = block[here]; });
  return values;
}

/// If `values` is shorter than the tensor, the rest of the tensor is left unchanged.
void write_tensor(const TensorSpec& tensor, std::span<const float> values, std::span<float> block) {
  for_each_value(tensor, [&](std::size_t here, std::size_t there) {
    if (there < values.size()) block[here] = values[there];
  });
}

}  // namespace

std::vector<Tensor> export_weights(const Network& network, std::span<const float> block) {
  std::vector<Tensor> tensors;
  for (const TensorSpec& tensor : network.tensors()) {
    tensors.push_back({tensor.name, tensor.shape, read_tensor(tensor, block)});
  }
  return tensors;
}

std::vector<float> import_weights(const Network& network, std::span<const Tensor> tensors) {
  std::map<std::string_view, const Tensor*> by_name;
  for (const Tensor& tensor : tensors) by_name[tensor.name] = &tensor;
  const std::vector<TensorSpec> wanted = network.tensors();
  std::vector<float> block;
  for (const TensorSpec& tensor : wanted) {
    const Tensor* given = by_name[tensor.name];
    if (given == nullptr) refuse("the tensor '{}' is missing", tensor.name);
    require(given->shape == tensor.shape,
            "the tensor '{}' has the shape {}, but the network needs {}", tensor.name,
            format_shape(given->shape), format_shape(tensor.shape));
    require(all_finite(given->values), "the tensor '{}' holds a value that is not finite",
            tensor.name);
    // The block grows only as tensors are found, so a corrupt graph cannot make it huge.
    block.resize(tensor.offset + tensor.size());
    write_tensor(tensor, given->values, block);
  }
  require(tensors.size() == wanted.size(), "there are {} tensors, but the network has {}",
          tensors.size(), wanted.size());
  block.resize(network.size());
  return block;
}

std::vector<float> initial_weights(const Network& network, std::uint64_t seed, int number) {
  using enum TensorSpec::Start;
  std::vector<float> block(network.size());
  for (const TensorSpec& tensor : network.tensors()) {
    const float bound = 1 / std::sqrt(static_cast<float>(tensor.fan_in));
    const std::size_t first = tensor.offset + (tensor.start == normal ? tensor.shape[1] : 0);
    const std::size_t end = tensor.offset + tensor.size();
    for (std::size_t i = first; i < end; ++i) {
      const kernels::RandomBits bits =
          random_bits(seed, kernels::Stream::weights, number, static_cast<std::uint32_t>(i));
      switch (tensor.start) {
        case uniform: block[i] = bound * (2 * kernels::uniform_unit(bits.x) - 1); break;
        case normal: block[i] = kernels::standard_normal(bits); break;
        case deviation: block[i] = bound / 2; break;
        case ones: block[i] = 1; break;
        case zeros: break;
        case lowest: block[i] = -no_limit; break;
        case highest: block[i] = no_limit; break;
      }
    }
  }
  return block;
}

void copy_by_name(const Network& from, std::span<const float> given, const Network& to,
                  std::span<float> block) {
  for (const Node& node : to.nodes()) {
    const std::optional<ValueId> same = from.find(node.name);
    for (std::size_t i = 0; same && i < node.tensors.size(); ++i) {
      const TensorSpec& source = from[*same].tensors[i];
      if (source.shape == node.tensors[i].shape) {
        std::copy_n(&given[source.offset], source.size(), &block[node.tensors[i].offset]);
      } else {
        write_tensor(node.tensors[i], read_tensor(source, given), block);
      }
    }
  }
}

void copy_in_order(const Network& from, std::span<const float> given, const Network& to,
                   std::span<float> block) {
  const std::vector<TensorSpec> sources = from.tensors();
  const std::vector<TensorSpec> destinations = to.tensors();
  for (std::size_t i = 0; i < sources.size(); ++i) {
    std::copy_n(&given[sources[i].offset], sources[i].size(), &block[destinations[i].offset]);
  }
}

}  // namespace qflint
