#include "kernels/math/sample_uniform.h"

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const SampleUniform& op) {
  const std::span<std::int32_t> slots(op.slots, op.count);
  for (int i = 0; i < op.count; ++i) slots[i] = drawn_position(op, i);
  // A separate loop, short enough that its cache misses overlap.
  for (std::int32_t& slot : slots) slot = op.usable[slot];
}

}  // namespace qflint::kernels::eigen
