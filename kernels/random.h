#pragma once

#include <cstdint>

#include "kernels/math/philox.h"

namespace qflint::kernels {

/// One Philox stream read in order, for the host. Its whole state is a seed and a count.
struct Random {
  std::uint64_t seed = 0;
  Stream stream = Stream::environment;
  std::uint64_t draws = 0;

  RandomBits next() { return random_bits(seed, stream, draws++, 0); }

  /// In [0, count).
  int index(int count) { return uniform_index(next(), count); }

  /// In [low, high).
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * next().x * 0x1p-32;
  }
};

}  // namespace qflint::kernels
