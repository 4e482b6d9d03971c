// Converts between the kernels' flat block of parameters and the PyTorch tensors that files hold.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/safetensors.h"
#include "nn/network.h"

namespace qflint {

std::vector<Tensor> export_weights(const Network& network, std::span<const float> block);

/// Refuses a tensor that is missing, unexpected, of the wrong shape or not finite.
std::vector<float> import_weights(const Network& network, std::span<const Tensor> tensors);

/// PyTorch's default initialisation. `number` makes each of an agent's blocks start differently.
std::vector<float> initial_weights(const Network& network, std::uint64_t seed, int number = 0);

/// Copies the tensors of the layers that have the same name in both networks. If a layer has more
/// outputs in one of them, only the leading outputs are copied.
void copy_by_name(const Network& from, std::span<const float> given, const Network& to,
                  std::span<float> block);

/// Copies all the tensors of a network to another that differs only in its names and offsets.
void copy_in_order(const Network& from, std::span<const float> given, const Network& to,
                   std::span<float> block);

}  // namespace qflint
