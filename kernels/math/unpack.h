#pragma once

#include "kernels/ops/unpack.h"

namespace qflint::kernels {

struct Shift {
  int down = 0;
  int across = 0;
};

QFLINT_HOST_DEVICE Shift shift_of(const Unpack& op, int row) {
  if (op.max_shift == 0) return {};
  const RandomBits bits = random_bits(op.draw, Stream::shifts, op.first_draw + row);
  const int choices = 2 * op.max_shift + 1;
  return {uniform_index(bits, choices) - op.max_shift,
          uniform_index({bits.z, bits.w, 0, 0}, choices) - op.max_shift};
}

/// Clamps `place` to [0, size - 1].
QFLINT_HOST_DEVICE int inside(int place, int size) {
  return place < 0 ? 0 : place < size ? place : size - 1;
}

}  // namespace qflint::kernels
