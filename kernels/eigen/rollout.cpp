#include "kernels/math/rollout.h"

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const ExtendRollout& op) {
  const auto round = static_cast<int>(*op.rounds % op.rollout.steps);
  for (int row = 0; row < op.rollout.environments; ++row) extend_row(op, round, row);
}

void run(const SelectMinibatch& op) {
  const Shuffle shuffle = shuffle_of(op);
  for (int row = 0; row < op.rows; ++row) select_row(op, shuffle, row);
}

}  // namespace qflint::kernels::eigen
