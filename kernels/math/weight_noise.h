#pragma once

#include "kernels/math/gaussian.h"
#include "kernels/ops/weight_noise.h"

namespace qflint::kernels {

QFLINT_HOST_DEVICE bool is_silent(const DrawNoise& op) {
  return op.rates != nullptr && op.rates->noise_scale == 0;
}

QFLINT_HOST_DEVICE float drawn_noise(const DrawNoise& op, int i) {
  if (is_silent(op)) return 0;
  const float normal = standard_normal(random_bits(op.draw, op.stream, i));
  return copysignf(sqrtf(fabsf(normal)), normal);
}

/// A row of the weights. The bias is row `inputs`, whose p is 1.
struct NoisyRow {
  QFLINT_HOST_DEVICE NoisyRow(const ApplyNoise& op, std::ptrdiff_t row)
      : tensor(row < op.inputs ? op.weights : op.bias),
        p(row < op.inputs ? op.noise[row] : 1),
        q(op.noise + op.inputs) {
    const std::ptrdiff_t start = row < op.inputs ? row * op.outputs : 0;
    tensor = {tensor.base != nullptr ? tensor.base + start : nullptr, tensor.scale + start,
              tensor.result + start};
  }

  QFLINT_HOST_DEVICE void apply(int column) const {
    const float base = tensor.base != nullptr ? tensor.base[column] : 0;
    tensor.result[column] = base + tensor.scale[column] * (p * q[column]);
  }

  ApplyNoise::Tensor tensor;
  float p;
  const float* q;
};

}  // namespace qflint::kernels
