#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "nn/network.h"

namespace qflint {

/// A block whose dense and convolutional layers have orthogonal weights (Saxe et al., 2014) and no
/// bias. Their gain is sqrt 2, but for the outputs, which have `gains`.
std::vector<float> orthogonal_weights(const Network& network, std::uint64_t seed,
                                      std::span<const float> gains);

}  // namespace qflint
