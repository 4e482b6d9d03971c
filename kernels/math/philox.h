// Random numbers for operations. qflint/random.hpp has the generator, which users' tasks share.
#pragma once

#include <cstdint>

#include "kernels/math/host_device.h"

namespace qflint::kernels {

using detail::philox;
using detail::random_bits;
using detail::RandomBits;
using detail::Stream;
using detail::uniform_index;
using dynamics::Random;

/// Uniform in [0, 1), from the top 24 bits.
QFLINT_HOST_DEVICE float uniform_unit(std::uint32_t word) {
  return static_cast<float>(word >> 8) * 0x1p-24F;
}

/// A source of randomness for a recorded operation: the counter is in device memory.
struct Draw {
  std::uint64_t seed = 0;
  const std::uint64_t* counter = nullptr;
};

QFLINT_HOST_DEVICE RandomBits random_bits(const Draw& draw, Stream stream, int index) {
  return random_bits(draw.seed, stream, *draw.counter, static_cast<std::uint32_t>(index));
}

}  // namespace qflint::kernels
