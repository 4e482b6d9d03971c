// Philox4x32-10 (Salmon et al., 2011): 128 random bits as a pure function of a key and a counter.
// With no state to share, each thread on each device draws the same numbers in any order.
#pragma once

#include <cstdint>

#include "kernels/math/host_device.h"

namespace qflint::kernels {

struct RandomBits {
  std::uint32_t x, y, z, w;
};

QFLINT_HOST_DEVICE RandomBits philox(std::uint64_t key, RandomBits counter) {
  auto key0 = static_cast<std::uint32_t>(key);
  auto key1 = static_cast<std::uint32_t>(key >> 32);
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t a = std::uint64_t{0xD2511F53} * counter.x;
    const std::uint64_t b = std::uint64_t{0xCD9E8D57} * counter.z;
    counter = {
        static_cast<std::uint32_t>(b >> 32) ^ counter.y ^ key0, static_cast<std::uint32_t>(b),
        static_cast<std::uint32_t>(a >> 32) ^ counter.w ^ key1, static_cast<std::uint32_t>(a)};
    key0 += 0x9E3779B9;
    key1 += 0xBB67AE85;
  }
  return counter;
}

/// Each use of randomness has a stream of its own, so that one never shifts another.
enum class Stream : std::uint32_t {
  weights,
  exploration,
  sampling,
  hindsight,
  environment,
  seeds,
  actions,
  next_actions,
  shifts
};

/// The bits for element `index` of the `draw`th draw from a stream.
QFLINT_HOST_DEVICE RandomBits random_bits(std::uint64_t seed, Stream stream, std::uint64_t draw,
                                          std::uint32_t index) {
  return philox(seed, {index, static_cast<std::uint32_t>(stream), static_cast<std::uint32_t>(draw),
                       static_cast<std::uint32_t>(draw >> 32)});
}

/// Uniform in [0, count): floor(count * (x:y) / 2^64). 64 bits leave no bias that could be
/// measured.
QFLINT_HOST_DEVICE int uniform_index(RandomBits bits, int count) {
  const auto n = static_cast<std::uint64_t>(count);
  return static_cast<int>((bits.x * n + (bits.y * n >> 32)) >> 32);
}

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
