// Philox4x32-10 (Salmon et al., 2011): 128 random bits as a pure function of a key and a counter.
// With no state to share, each thread on each device draws the same numbers in any order.
#pragma once

#include <cstdint>

/// Marks a function that compiles for the host and, under nvcc, for the GPU too.
#ifdef __CUDACC__
#define QFLINT_HOST_DEVICE __host__ __device__ inline
#else
#define QFLINT_HOST_DEVICE inline
#endif

namespace qflint::detail {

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

/// Each use of randomness has its own stream, so that drawing from one never affects another.
enum class Stream : std::uint32_t {
  weights,
  exploration,
  sampling,
  hindsight,
  environment,
  seeds,
  actions,
  next_actions,
  shifts,
  shuffles,
  ensemble,
  online_noise,
  target_noise,
  acting_noise,
  choices
};

/// The bits for element `index` of the `draw`th draw from a stream.
QFLINT_HOST_DEVICE RandomBits random_bits(std::uint64_t seed, Stream stream, std::uint64_t draw,
                                          std::uint32_t index) {
  return philox(seed, {index, static_cast<std::uint32_t>(stream), static_cast<std::uint32_t>(draw),
                       static_cast<std::uint32_t>(draw >> 32)});
}

/// Uniform in [0, count): floor(count * n / 2^64), where n is the 64-bit number with high word x
/// and low word y. With 64 bits the bias is too small to measure.
QFLINT_HOST_DEVICE int uniform_index(RandomBits bits, int count) {
  const auto n = static_cast<std::uint64_t>(count);
  return static_cast<int>((bits.x * n + (bits.y * n >> 32)) >> 32);
}

}  // namespace qflint::detail

namespace qflint::dynamics {

/// One Philox stream, read in order. Its whole state is a seed and a count.
struct Random {
  std::uint64_t seed = 0;
  detail::Stream stream = detail::Stream::environment;
  std::uint64_t draws = 0;

  QFLINT_HOST_DEVICE detail::RandomBits next() { return random_bits(seed, stream, draws++, 0); }

  /// A uniform integer in [0, count).
  QFLINT_HOST_DEVICE int index(int count) { return uniform_index(next(), count); }

  /// A uniform real number in [low, high).
  QFLINT_HOST_DEVICE double uniform(double low = 0, double high = 1) {
    return low + (high - low) * next().x * 0x1p-32;
  }
};

}  // namespace qflint::dynamics
