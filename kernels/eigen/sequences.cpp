#include "kernels/math/sequences.h"

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const SelectSequences& op) {
  const Shuffle shuffle = shuffle_of(op);
  for (int row = 0; row < op.minibatch.rows; ++row) select_step(op, shuffle, row);
}

void run(const SelectWindows& op) {
  for (int index = 0; index < op.count * op.members; ++index) select_window(op, index);
}

void run(const WindowErrors& op) {
  for (int window = 0; window < op.count; ++window) op.errors[window] = window_error(op, window);
}

void run(const WeighRows& op) {
  for (int row = 0; row < op.rows; ++row) {
    const float weight = op.weights[std::ptrdiff_t{row} * op.stride];
    for (int column = 0; column < op.columns; ++column) op.values.row(row)[column] *= weight;
  }
}

}  // namespace qflint::kernels::eigen
