#include "kernels/math/layer_norm.h"

#include "kernels/eigen/kernels.h"
#include "kernels/eigen/maps.h"

namespace qflint::kernels::eigen {

void run(const LayerNormForward& op) {
  const auto weight = array(op.weight, op.width);
  const auto bias = array(op.bias, op.width);
  for (std::ptrdiff_t row = 0; row < op.rows; ++row) {
    const auto x = array(op.input + row * op.width, op.width);
    const float mean = (x - x[0]).mean();
    const auto centred = x - x[0] - mean;
    const float scale = layer_norm_scale(centred.square().mean());
    op.moments[row] = {mean, scale};
    array(op.output + row * op.width, op.width) =
        (centred * scale * weight + bias).unaryExpr([&](float z) {
          return activate(op.activation, z);
        });
  }
}

void run(const LayerNormBackward& op) {
  if (op.weight_gradient != nullptr) {
    array(op.weight_gradient, op.width).setZero();
    array(op.bias_gradient, op.width).setZero();
  }
  for (std::ptrdiff_t row = 0; row < op.rows; ++row) {
    const auto x = array(op.input + row * op.width, op.width);
    const auto grad = array(op.grad + row * op.width, op.width);
    const auto [mean, scale] = op.moments[row];
    const auto n = (x - x[0] - mean) * scale;
    if (op.weight_gradient != nullptr) {
      array(op.weight_gradient, op.width) += grad * n;
      array(op.bias_gradient, op.width) += grad;
    }
    if (op.input_grad == nullptr) continue;
    const auto g = grad * array(op.weight, op.width);
    array(op.input_grad + row * op.width, op.width) = scale * (g - g.mean() - n * (g * n).mean());
  }
}

}  // namespace qflint::kernels::eigen
