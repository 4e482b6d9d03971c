#include "kernels/math/truncated_targets.h"

#include <algorithm>
#include <span>

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const TruncatedTargets& op) {
  const float temperature = std::exp(*op.log_temperature);
  for (int row = 0; row < op.rows; ++row) {
    const std::span pooled(op.next + std::ptrdiff_t{row} * op.pooled, op.pooled);
    const std::span targets(op.targets + std::ptrdiff_t{row} * op.kept, op.kept);
    std::ranges::partial_sort_copy(pooled, targets, {}, sorting_key, sorting_key);
    for (float& target : targets) target = truncated_target(op, row, temperature, target);
  }
}

}  // namespace qflint::kernels::eigen
