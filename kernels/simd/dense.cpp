// Each equation of ops/dense.h as one matmul, with the bias and the activation fused in.
#include <algorithm>
#include <array>

#include "kernels/simd/kernels.h"
#include "kernels/simd/methods.h"
#include "kernels/simd/one_hot.h"
#include "kernels/simd/partial_sums.h"
#include "kernels/simd/single_row.h"

namespace qflint::kernels::simd {
namespace {

/// y = f(x W + b)
Matmul output(const DenseLayer& layer, Matrix x, int rows) {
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
          .start = Matmul::Start::bias,
          .bias = layer.bias,
          .activation = layer.activation};
}

/// dW = x^T grad
Matmul weight_gradient(const DenseLayer& layer, Matrix x, int rows) {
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
Matmul grad_below(const DenseLayer& layer, Matrix x, int rows, int begin, int count, Matrix below,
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

/// If the weights fit in a core's cache, each block of rows goes through all the layers, so threads
/// share no activations. In bf16 the block size decides which matmuls are rounded, so there it is
/// the same for any number of threads.
constexpr int block_rows = 128;
constexpr int widest_reused = 256;
constexpr std::ptrdiff_t reused_floats = std::ptrdiff_t{block_rows} * widest_reused;

/// Whether a block's hidden activations alternate between two scratch buffers. That applies when
/// they need not be kept, and a large batch's would push everything else out of the cache.
bool reuses_memory(const DenseForward& op) {
  const auto fits = [](const DenseLayer& layer) { return layer.inputs <= widest_reused; };
  return !op.keeps_hidden && op.only_column == nullptr && op.rows > block_rows &&
         weights_in(op.layers) <= 1 << 15 && std::ranges::all_of(op.layers.subspan(1), fits);
}

/// Runs `count` rows, starting at `first`, through every layer.
void forward_rows(const Cores& cores, const DenseForward& op, int first, int count, float* reused) {
  Matrix x = {op.input.row(first), op.input.stride};
  for (std::size_t i = 0; i < op.layers.size(); ++i) {
    const bool is_last = i + 1 == op.layers.size();
    DenseLayer layer = op.layers[i];
    layer.output.data = layer.output.row(first);
    if (reused != nullptr && !is_last)
      layer.output = {reused + i % 2 * reused_floats, layer.outputs};
    if (is_last && op.only_column != nullptr && suits_one_hot(layer, op.rows)) {
      forward_one_hot(
          {layer, x, count, op.only_column + first, reinterpret_cast<float*>(cores.workspace)});
    } else {
      multiply(cores, output(layer, x, count));
    }
    x = layer.output;
  }
}

bool suits_blocks(const Cores& cores, const DenseForward& op) {
  const double weights = weights_in(op.layers);
  if (op.rows <= block_rows || weights > 1 << 17) return false;
  return cores.rounded() != nullptr || cores.tasks_for(weights * op.rows) > 1 || reuses_memory(op);
}

void forward_in_blocks(const Cores& cores, const DenseForward& op) {
  const int blocks = divide_up(op.rows, block_rows);
  const int rows = divide_up(op.rows, blocks);
  const int tasks = std::min(blocks, cores.tasks_for(weights_in(op.layers) * op.rows));
  cores.pool.run(tasks, [&](int task, int thread) {
    const Cores own = cores.only(thread, scratch_bytes(op));
    float* reused =
        reuses_memory(op) ? reinterpret_cast<float*>(own.workspace + method_bytes) : nullptr;
    const int end = std::min(blocks * (task + 1) / tasks * rows, op.rows);
    for (int row = blocks * task / tasks * rows; row < end; row += rows)
      forward_rows(own, op, row, std::min(rows, end - row), reused);
  });
}

void backward_rows(const Cores& cores, const DenseBackward& op) {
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
      multiply(cores, weight_gradient(layer, x, op.rows));
      sum_rows(layer.grad, op.rows, layer.outputs, layer.bias_gradient);
    }
    if (below != nullptr) {
      multiply(cores,
               grad_below(layer, x, op.rows, 0, layer.inputs, below->grad, below->activation));
    } else if (op.input_grad.data != nullptr) {
      multiply(cores, grad_below(layer, x, op.rows, op.input_begin, op.input_count, op.input_grad,
                                 op.input_activation));
    }
  }
}

/// The floats in a layer's weight gradient and bias gradient, rounded up to whole cache lines.
std::size_t gradient_floats(const DenseLayer& layer) {
  return round_up((layer.inputs + std::size_t{1}) * layer.outputs, 16);
}

PartialSums sums_of(const DenseBackward& op) {
  std::size_t size = 0;
  for (const DenseLayer& layer : op.layers) size += gradient_floats(layer);
  return {op.rows, size};
}

/// The backward pass of some rows through every layer. The layers' gradients are written to `sums`,
/// one after another.
void backward_part(const Cores& cores, DenseBackward op, int first, int rows, float* sums) {
  const auto skip = [first](Matrix& matrix) {
    if (matrix.data != nullptr) matrix.data = matrix.row(first);
  };
  std::array<DenseLayer, max_dense_layers> layers = {};
  for (std::size_t i = 0; i < op.layers.size(); ++i) {
    DenseLayer& layer = layers.at(i) = op.layers[i];
    skip(layer.output);
    skip(layer.grad);
    layer.weight_gradient = sums;
    layer.bias_gradient = sums + std::ptrdiff_t{layer.inputs} * layer.outputs;
    sums += gradient_floats(layer);
  }
  op.layers = std::span(layers).first(op.layers.size());
  op.rows = rows;
  skip(op.input);
  skip(op.input_grad);
  if (op.only_column != nullptr) op.only_column += first;
  backward_rows(cores, op);
}

}  // namespace

std::size_t scratch_bytes(const DenseForward& op) {
  if (op.rows == 1) return 0;
  return method_bytes + (reuses_memory(op) ? 2 * reused_floats * sizeof(float) : 0);
}
std::size_t scratch_bytes(const DenseBackward& op) { return method_bytes + sums_of(op).bytes(); }

void run(const Cores& cores, const DenseForward& op) {
  if (op.rows == 1) return forward_single_row(op);
  if (suits_blocks(cores, op)) return forward_in_blocks(cores, op);
  forward_rows(cores, op, 0, op.rows, nullptr);
}

void run(const Cores& cores, const DenseBackward& op) {
  const PartialSums sums = sums_of(op);
  if (!sums.is_cut()) return backward_rows(cores, op);

  // The first thread's scratch holds the partial sums of every part.
  auto* totals = reinterpret_cast<float*>(cores.workspace + method_bytes);
  sums.run(cores, 2 * weights_in(op.layers) * op.rows, totals,
           [&](std::ptrdiff_t first, std::ptrdiff_t rows, float* own, int thread) {
             backward_part(cores.only(thread, scratch_bytes(op)), op, static_cast<int>(first),
                           static_cast<int>(rows), own);
           });
  for (std::size_t i = 0; op.parameter_gradients && i < op.layers.size(); ++i) {
    const DenseLayer& layer = op.layers[i];
    const std::ptrdiff_t weights = std::ptrdiff_t{layer.inputs} * layer.outputs;
    std::copy_n(totals, weights, layer.weight_gradient);
    std::copy_n(totals + weights, layer.outputs, layer.bias_gradient);
    totals += gradient_floats(layer);
  }
}

}  // namespace qflint::kernels::simd
