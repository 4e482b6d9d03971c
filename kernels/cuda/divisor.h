#pragma once

#include <bit>
#include <cstdint>

#include "kernels/cuda/threads.h"

namespace qflint::kernels::cuda {

struct Division {
  int quotient;
  int remainder;
};

/// A GPU has no instruction for integer division. With the divisor known before the launch, it is
/// a multiplication and a shift (Granlund and Montgomery, 1994).
class Divisor {
 public:
  explicit Divisor(int value)
      : value_(value),
        shift_(static_cast<int>(std::bit_width(static_cast<unsigned>(value - 1)))),
        multiplier_(static_cast<unsigned>((((1ULL << shift_) - value) << 32) / value + 1)) {}

  /// For n >= 0.
  [[nodiscard]] __device__ Division divide(int n) const {
    const auto quotient = static_cast<int>((__umulhi(n, multiplier_) + n) >> shift_);
    return {quotient, n - quotient * value_};
  }

 private:
  int value_;
  int shift_;
  unsigned multiplier_;
};

}  // namespace qflint::kernels::cuda
