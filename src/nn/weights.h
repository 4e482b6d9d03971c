// Between a block of parameters, as the kernels read it, and PyTorch's tensors, as files hold them:
// `layers.0.weight`, `layers.0.bias`, ... in forward order.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/safetensors.h"
#include "nn/layout.h"

namespace qflint {

std::vector<Tensor> export_weights(const Layout& layout, std::span<const float> block);

/// Refuses a tensor that is missing, unexpected, of the wrong shape or not finite.
std::vector<float> import_weights(const Layout& layout, std::span<const Tensor> tensors);

/// Uniform in +-1 / sqrt(inputs), as PyTorch's layers start. `network` tells an agent's networks
/// apart.
std::vector<float> initial_weights(const Layout& layout, std::uint64_t seed, int network = 0);

}  // namespace qflint
