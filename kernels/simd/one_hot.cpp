#include "kernels/simd/one_hot.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/one_hot.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

/// The weights as [outputs][inputs], in the scratch, with rows padded by zeros to whole vectors.
Matrix transposed_weights(const OneHotLayer& head) {
  const DenseLayer& layer = head.layer;
  const Matrix weights = {head.scratch,
                          static_cast<int>((layer.inputs + lanes - 1) / lanes * lanes)};
  for (int output = 1; output <= layer.outputs; ++output)
    store(zero(), weights.row(output) - lanes);
  transpose(layer.weights, layer.outputs, layer.inputs, layer.outputs, weights.data,
            weights.stride);
  return weights;
}

/// `forward` and `backward` copy their arguments, so the compiler knows that no store changes them.
void forward(const OneHotLayer head) {
  const DenseLayer layer = head.layer;
  const int inputs = layer.inputs;
  const Matrix weights = transposed_weights(head);
  for (int row = 0; row < head.rows; ++row) {
    const int column = head.columns[row];
    const float* x = head.input.row(row);
    const float* w = weights.row(column);
    Vector sum = zero();
    std::ptrdiff_t i = 0;
    for (; i + lanes <= inputs; i += lanes) sum = hn::MulAdd(load(x + i), load(w + i), sum);
    if (i < inputs) sum = hn::MulAdd(load_first(x + i, inputs - i), load(w + i), sum);
    layer.output.row(row)[column] = layer.bias[column] + sum_of(sum);
  }
}

void backward(const OneHotLayer head, Matrix below_grad, Activation below_activation) {
  const DenseLayer layer = head.layer;
  const int inputs = layer.inputs;
  const Matrix weights = transposed_weights(head);
  const Matrix gradients = {weights.row(layer.outputs), weights.stride};
  std::fill(gradients.data, gradients.row(layer.outputs), 0.0F);
  std::fill_n(layer.bias_gradient, layer.outputs, 0.0F);

  for (int row = 0; row < head.rows; ++row) {
    const int column = head.columns[row];
    const float grad = layer.grad.row(row)[column];
    const float* x = head.input.row(row);
    const float* w = weights.row(column);
    float* gradient = gradients.row(column);
    float* below = below_grad.row(row);
    layer.bias_gradient[column] += grad;
    const auto step = [&](std::ptrdiff_t i, std::ptrdiff_t count, Activation f) HWY_ATTR {
      const Vector input = load_first(x + i, count);
      store(hn::MulAdd(broadcast(grad), input, load(gradient + i)), gradient + i);
      store_first(back_through(f, input, broadcast(grad) * load(w + i)), below + i, count);
    };
    std::ptrdiff_t i = 0;
    for (; below_activation == Activation::relu && i + lanes <= inputs; i += lanes)
      step(i, lanes, Activation::relu);  // The usual case has no branch.
    for (; i < inputs; i += lanes) step(i, inputs - i, below_activation);
  }
  transpose(gradients.data, gradients.stride, layer.outputs, inputs, layer.weight_gradient,
            layer.outputs);
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(forward);
HWY_EXPORT(backward);

void forward_one_hot(const OneHotLayer& head) { HWY_DYNAMIC_DISPATCH(forward)(head); }

void backward_one_hot(const OneHotLayer& head, Matrix below_grad, Activation below_activation) {
  HWY_DYNAMIC_DISPATCH(backward)(head, below_grad, below_activation);
}

}  // namespace qflint::kernels::simd
#endif
