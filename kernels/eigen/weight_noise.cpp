#include "kernels/math/weight_noise.h"

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const DrawNoise& op) {
  for (int i = 0; i < op.count; ++i) op.noise[i] = drawn_noise(op, i);
}

void run(const ApplyNoise& op) {
  for (int index = 0; index <= op.inputs; ++index) {
    const NoisyRow row(op, index);
    for (int column = 0; column < op.outputs; ++column) row.apply(column);
  }
}

}  // namespace qflint::kernels::eigen
