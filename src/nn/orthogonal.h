#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "nn/network.h"

namespace qflint {

/// Initial parameters in which dense and convolutional layers have orthogonal weights (Saxe et al.,
/// 2014) and zero bias. The gain is sqrt(2), except that the output layers take theirs from
/// `gains`.
std::vector<float> orthogonal_weights(const Network& network, std::uint64_t seed,
                                      std::span<const float> gains);

}  // namespace qflint
