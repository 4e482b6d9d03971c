// A network's parameters with int8 weights, as kernels/ops/quantised.h reads them.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "io/safetensors.h"
#include "kernels/ops/quantised.h"
#include "nn/network.h"

namespace qflint {

inline constexpr const char* scale_suffix = "_scale";

/// Quantised weights as files and exports hold them: in PyTorch's layout, with a scale per output.
struct QuantisedTensor {
  explicit QuantisedTensor(const Tensor& weights);

  [[nodiscard]] std::string_view bytes() const {
    return {reinterpret_cast<const char*>(values.data()), values.size()};
  }

  Tensor scales;
  std::vector<std::int8_t> values;
};

class QuantisedNetwork {
 public:
  /// Quantises a block of finite parameters. Refuses a network that reads text.
  QuantisedNetwork(const Network& network, std::span<const float> block);
  QuantisedNetwork(const QuantisedNetwork&) = delete;
  QuantisedNetwork& operator=(const QuantisedNetwork&) = delete;
  ~QuantisedNetwork() = default;

  /// Dequantises the weights, to a block of floats.
  [[nodiscard]] std::vector<float> expand(const Network& network) const;

  /// A node's quantised weights, or null if its kind of layer is not quantised.
  [[nodiscard]] const kernels::QuantisedWeights* rounded(ValueId node) const {
    return nodes_[node].values ? &nodes_[node].view : nullptr;
  }
  /// The tensors of a node that is not quantised, laid out as in a block.
  [[nodiscard]] const float* floats(ValueId node) const { return nodes_[node].floats.data(); }

  /// Whether its convolutions use AMX, and if not, why not.
  [[nodiscard]] kernels::Amx amx() const;

 private:
  struct Weights {
    std::vector<float> floats;  ///< A quantised layer's bias, or another layer's tensors.
    std::shared_ptr<void> values;
    std::vector<float> scales;
    std::vector<std::int32_t> totals;
    kernels::QuantisedWeights view = {};
  };

  static void round(const Node& node, std::span<const float> block, Weights& own);

  std::vector<Weights> nodes_;
};

}  // namespace qflint
