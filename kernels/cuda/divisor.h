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
      : negated_(-value),
        shift_(static_cast<int>(std::bit_width(static_cast<unsigned>(value - 1)))),
        multiplier_(static_cast<unsigned>(divide_up(1ULL << (31 + shift_), value))) {}

  /// For n >= 0. The multiplier is 2^(31 + shift) / value, rounded up by too little to matter.
  [[nodiscard]] __device__ Division divide(int n) const {
    const auto quotient = static_cast<int>(__umulhi(2U * n, multiplier_) >> shift_);
    return {quotient, n + quotient * negated_};
  }

 private:
  int negated_;
  int shift_;
  unsigned multiplier_;
};

}  // namespace qflint::kernels::cuda
