#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const SampleUniform& op) {
  const std::span<std::int32_t> slots(op.slots, op.count);
  for (int i = 0; i < op.count; ++i) {
    slots[i] = uniform_index(random_bits(op.draw, Stream::sampling, i), *op.usable_count);
  }
  // A loop of its own, so short that the cache misses overlap.
  for (std::int32_t& slot : slots) slot = op.usable[slot];
}

}  // namespace qflint::kernels::eigen
