// Between a block of parameters, as the kernels read it, and PyTorch's tensors, as files hold them:
// `layers.0.weight`, `layers.0.bias`, ... in forward order. Where a block has several networks,
// their names start with `actors.0.`, `actors.1.`, ...
// A network that reads text starts with the `weight` of an nn.Embedding, and then the
// `weight_ih_l0`, `weight_hh_l0`, `bias_ih_l0` and `bias_hh_l0` of an nn.LSTM.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/safetensors.h"
#include "nn/layout.h"

namespace qflint {

std::vector<Tensor> export_weights(const Layouts& layouts, std::span<const float> block);

/// Refuses a tensor that is missing, unexpected, of the wrong shape or not finite.
std::vector<float> import_weights(const Layouts& layouts, std::span<const Tensor> tensors);

/// As PyTorch's layers start: uniform in +-1 / sqrt(inputs), and embeddings normal. `number` tells
/// an agent's blocks apart.
std::vector<float> initial_weights(const Layouts& layouts, std::uint64_t seed, int number = 0);

}  // namespace qflint
