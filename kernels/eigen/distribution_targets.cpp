#include "kernels/math/distribution_targets.h"

#include "kernels/eigen/kernels.h"
#include "kernels/eigen/softmax.h"

namespace qflint::kernels::eigen {

void run(const DistributionTargets& op) {
  const int count = op.atoms.count;
  float storage[max_atoms];
  auto mixture = array(storage, count);
  for (int row = 0; row < op.rows; ++row) {
    const Backup backup(op, row);
    mixture = 0;
    backup.for_each_action([&](float weight, const float* next) {
      if (op.atoms.categorical) {
        mixture += weight * log_softmax(next, count).exp();
      } else {
        mixture += weight * array(next, count);
      }
    });
    if (op.atoms.categorical) {
      project(op, row, backup, storage);
    } else {
      array(op.targets + std::ptrdiff_t{row} * count, count) =
          mixture.unaryExpr([&](float quantile) { return backup.of(quantile); });
    }
  }
}

}  // namespace qflint::kernels::eigen
