// A network's parameters with weights of 8 bits, as kernels/ops/quantised.h reads them.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kernels/ops/quantised.h"
#include "nn/network.h"

namespace qflint {

/// The scale that puts an output's largest weight at level 127. It has only 16 significant bits, so
/// level * scale is exact in a float, and weights that are quantised already come out unchanged.
float scale_for(float largest_magnitude);
std::int8_t level_of(float weight, float scale);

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
    return nodes_[node].levels ? &nodes_[node].view : nullptr;
  }
  /// ...and then these are its tensors, as they lie in a block.
  [[nodiscard]] const float* floats(ValueId node) const { return nodes_[node].floats.data(); }

 private:
  struct Weights {
    std::vector<float> floats;  ///< Of one that is rounded, its bias.
    std::shared_ptr<void> levels;
    std::vector<float> scales;
    std::vector<std::int32_t> totals;
    kernels::QuantisedWeights view = {};
  };

  static void round(const Node& node, std::span<const float> block, Weights& own);

  std::vector<Weights> nodes_;
};

}  // namespace qflint
