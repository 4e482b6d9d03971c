#pragma once

#include "kernels/ops/sample_uniform.h"

namespace qflint::kernels {

/// The index in `usable` of sample `i`. A binary search finds the last list that starts at or
/// before the drawn entry, which is never an empty list.
QFLINT_HOST_DEVICE int drawn_position(const SampleUniform& op, int i) {
  const SlotList& last = op.lists[op.list_count - 1];
  const int entry =
      uniform_index(random_bits(op.draw, Stream::sampling, i), last.start + last.size);
  int list = 0;
  for (int span = op.list_count; span > 1; span -= span / 2) {
    list += op.lists[list + span / 2].start <= entry ? span / 2 : 0;
  }
  return static_cast<int>(list * op.list_stride) + entry - op.lists[list].start;
}

}  // namespace qflint::kernels
