// A network's parameters with weights of 8 bits, as kernels/ops/quantised.h reads them.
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

/// A tensor of weights as files and exports hold it: in PyTorch's layout, a scale for each output.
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
  /// Rounds a block of finite parameters. Refuses a network that reads text.
  QuantisedNetwork(const Network& network, std::span<const float> block);
  QuantisedNetwork(const QuantisedNetwork&) = delete;
  QuantisedNetwork& operator=(const QuantisedNetwork&) = delete;
  ~QuantisedNetwork() = default;

  /// The block again, as floats.
  [[nodiscard]] std::vector<float> expand(const Network& network) const;

  /// Null for a node whose kind is not rounded...
  [[nodiscard]] const kernels::QuantisedWeights* rounded(ValueId node) const {
    return nodes_[node].values ? &nodes_[node].view : nullptr;
  }
  /// ...and then these are its tensors, as they lie in a block.
  [[nodiscard]] const float* floats(ValueId node) const { return nodes_[node].floats.data(); }

  /// What its convolutions were told of AMX, if it has any.
  [[nodiscard]] kernels::Amx amx() const;

 private:
  struct Weights {
    std::vector<float> floats;  ///< Of one that is rounded, its bias.
    std::shared_ptr<void> values;
    std::vector<float> scales;
    std::vector<std::int32_t> totals;
    kernels::QuantisedWeights view = {};
  };

  static void round(const Node& node, std::span<const float> block, Weights& own);

  std::vector<Weights> nodes_;
};

}  // namespace qflint
