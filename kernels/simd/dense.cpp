// Each equation of ops/dense.h as one product, with the bias and the activation fused in.
#include "kernels/simd/kernels.h"
#include "kernels/simd/one_hot.h"
#include "kernels/simd/product.h"
#include "kernels/simd/single_row.h"
#include "kernels/simd/sparse.h"
#include "kernels/simd/thin.h"

namespace qflint::kernels::simd {
namespace {

class SkippingZeros final : public Multiplier {
 public:
  explicit SkippingZeros(const Cores& cores) : cores_(cores) {}

  void multiply(const Product& product, int thread) override {
    multiply_sparse(product, reinterpret_cast<float*>(cores_.scratch(thread, packed_bytes)));
  }

 private:
  const Cores& cores_;
};

void multiply_any(const Cores& cores, const Product& product) {
  if (is_thin(product)) return multiply_thin(product, reinterpret_cast<float*>(cores.workspace));
  if (cores.multiplier != nullptr || !is_sparse(product)) return multiply(cores, product);
  SkippingZeros skipping(cores);
  multiply({cores.pool, cores.workspace, &skipping}, product);
}

/// y = f(x W + b)
Product output(const DenseLayer& layer, Matrix x, int rows) {
  return {.rows = rows,
          .columns = layer.outputs,
          .depth = layer.inputs,
          .a = x.data,
          .a_rows = {x.stride},
          .a_depth = {1},
          .b = layer.weights,
          .b_stride = layer.outputs,
          .c = layer.output.data,
          .c_rows = {layer.output.stride},
          .start = Product::Start::bias,
          .bias = layer.bias,
          .activation = layer.activation};
}

/// dW = x^T grad
Product weight_gradient(const DenseLayer& layer, Matrix x, int rows) {
  return {.rows = layer.inputs,
          .columns = layer.outputs,
          .depth = rows,
          .a = x.data,
          .a_rows = {1},
          .a_depth = {x.stride},
          .b = layer.grad.data,
          .b_stride = layer.grad.stride,
          .c = layer.weight_gradient,
          .c_rows = {layer.outputs}};
}

/// below = (grad W^T) * f'(x), for `count` of the inputs from `begin` on.
Product grad_below(const DenseLayer& layer, Matrix x, int rows, int begin, int count, Matrix below,
                   Activation f) {
  return {.rows = rows,
          .columns = count,
          .depth = layer.outputs,
          .a = layer.grad.data,
          .a_rows = {layer.grad.stride},
          .a_depth = {1},
          .b = layer.weights + std::ptrdiff_t{begin} * layer.outputs,
          .b_stride = layer.outputs,
          .b_transposed = true,
          .c = below.data,
          .c_rows = {below.stride},
          .activation = f,
          .y = x.data + begin,
          .y_stride = x.stride};
}

/// A large batch's activations would push all else out of the cache. If they need not be kept, a
/// few rows at a time go through every layer in the same memory. That reads the weights again for
/// each block, so it is only for small ones, and for work that is not shared among threads.
constexpr int block_rows = 128;

bool suits_blocks(const Cores& cores, const DenseForward& op) {
  if (op.keeps_hidden || op.only_column != nullptr || op.rows < 2 * block_rows) return false;
  double weights = 0;
  for (const DenseLayer& layer : op.layers) weights += 1.0 * layer.inputs * layer.outputs;
  return weights <= 1 << 15 && cores.tasks_for(weights * op.rows) == 1;
}

void forward_in_blocks(const Cores& cores, const DenseForward& op) {
  for (int row = 0; row < op.rows; row += block_rows) {
    Matrix x = {op.input.row(row), op.input.stride};
    for (const DenseLayer& layer : op.layers) {
      Product product = output(layer, x, std::min(block_rows, op.rows - row));
      if (&layer == &op.layers.back()) product.c = layer.output.row(row);
      multiply_any(cores, product);
      x = layer.output;
    }
  }
}

}  // namespace

std::size_t scratch_bytes(const DenseForward& op) { return op.rows > 1 ? packed_bytes : 0; }
std::size_t scratch_bytes(const DenseBackward& /*op*/) { return packed_bytes; }

void run(const Cores& cores, const DenseForward& op) {
  if (op.rows == 1) return forward_single_row(op);
  if (suits_blocks(cores, op)) return forward_in_blocks(cores, op);
  Matrix x = op.input;
  for (const DenseLayer& layer : op.layers) {
    if (&layer == &op.layers.back() && op.only_column != nullptr && suits_one_hot(layer, op.rows)) {
      forward_one_hot(
          {layer, x, op.rows, op.only_column, reinterpret_cast<float*>(cores.workspace)});
    } else {
      multiply_any(cores, output(layer, x, op.rows));
    }
    x = layer.output;
  }
}

void run(const Cores& cores, const DenseBackward& op) {
  for (std::size_t i = op.layers.size(); i-- > 0;) {
    const DenseLayer& layer = op.layers[i];
    const DenseLayer* below = i > 0 ? &op.layers[i - 1] : nullptr;
    const Matrix x = below != nullptr ? below->output : op.input;

    const Matrix below_grad = below != nullptr ? below->grad : op.input_grad;
    const bool all_inputs = below != nullptr || op.input_count == layer.inputs;
    if (&layer == &op.layers.back() && op.only_column != nullptr && suits_one_hot(layer, op.rows) &&
        op.parameter_gradients && below_grad.data != nullptr && all_inputs) {
      backward_one_hot(
          {layer, x, op.rows, op.only_column, reinterpret_cast<float*>(cores.workspace)},
          below_grad, below != nullptr ? below->activation : op.input_activation);
      continue;
    }
    if (op.parameter_gradients) {
      multiply_any(cores, weight_gradient(layer, x, op.rows));
      sum_rows(layer.grad, op.rows, layer.outputs, layer.bias_gradient);
    }
    if (below != nullptr) {
      multiply_any(cores,
                   grad_below(layer, x, op.rows, 0, layer.inputs, below->grad, below->activation));
    } else if (op.input_grad.data != nullptr) {
      multiply_any(cores, grad_below(layer, x, op.rows, op.input_begin, op.input_count,
                                     op.input_grad, op.input_activation));
    }
  }
}

}  // namespace qflint::kernels::simd
