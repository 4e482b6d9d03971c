#include <algorithm>

#include "kernels/eigen/kernels.h"
#include "kernels/math/normalise.h"

namespace qflint::kernels::eigen {

void run(const CriticInputs& op) {
  const std::ptrdiff_t size = op.observation_size;
  const std::ptrdiff_t width = size + op.action_size;
  const Normalisation statistics = op.normalisation;
  for (std::ptrdiff_t row = 0; row < op.rows; ++row) {
    float* input = op.inputs + row * width;
    float* next_input = op.next_inputs + row * width;
    for (int i = 0; i < size; ++i) {
      input[i] = normalise(statistics, i, op.observations[row * size + i]);
      next_input[i] = normalise(statistics, i, op.next_observations[row * size + i]);
    }
    for (int i = 0; i < op.action_size; ++i) input[size + i] = op.actions[row * op.action_size + i];
  }
  const std::ptrdiff_t copy_size = op.rows * width;
  for (int copy = 1; copy < op.copies; ++copy)
    std::copy_n(op.inputs, copy_size, op.inputs + copy * copy_size);
}

}  // namespace qflint::kernels::eigen
