// Small layers cost their launches, not their arithmetic. So a run of narrow layers goes forward in
// one kernel, and each layer goes backward in one.
#include "kernels/cuda/dense_step.h"
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/product.h"

namespace qflint::kernels::cuda {
namespace {

constexpr int most_narrow_inputs = 1024;
constexpr int stack_rows = 4;  // A block's rows: one Quad holds a unit's value in all of them.

/// Every block reads all of a narrow layer's weights, so both they and the blocks must be few.
bool is_narrow(const DenseLayer& layer, int rows) {
  return layer.outputs <= block_size && layer.inputs <= most_narrow_inputs &&
         layer.inputs * layer.outputs <= 32768 && rows <= 2048;
}

struct Stack {
  DenseLayer layers[max_dense_layers];
  int count;
};

struct StackMemory {
  Quad units[most_narrow_inputs];  ///< The present layer's input.
  Quad partials[block_size];       ///< [parts][outputs]
};

/// A block takes four rows through every layer, and their activations stay in shared memory. A
/// layer with fewer outputs than the block has threads is summed in parts, each over some inputs.
/// Unless it is told that few blocks will do, nvcc 12.0 spills to fit eight on a multiprocessor.
__global__ void __launch_bounds__(block_size, 2)
    stack_kernel(const __grid_constant__ Stack stack, Matrix input, int rows) {
  auto& [units, partials] = shared<StackMemory>();
  const int thread = thread_index();
  const int first_row = block_index() * stack_rows;

  for (int unit = thread; unit < stack.layers[0].inputs; unit += block_size) {
    Quad x;
#pragma unroll
    for (int i = 0; i < stack_rows; ++i) x.at[i] = input.row(min(first_row + i, rows - 1))[unit];
    units[unit] = x;
  }

  for (int index = 0; index < stack.count; ++index) {
    const DenseLayer& layer = stack.layers[index];
    const int outputs = layer.outputs;
    const int parts = min(block_size / outputs, 16);
    const float bias = __ldg(layer.bias + thread % outputs);  // Early, to arrive with the weights.
    __syncthreads();

    if (thread < parts * outputs) {
      const float* weights = layer.weights + thread % outputs;
      Quad sums = {};
#pragma unroll 8
      for (int unit = thread / outputs; unit < layer.inputs; unit += parts) {
        const float weight = __ldg(weights + unit * outputs);
        const Quad x = units[unit];
#pragma unroll
        for (int i = 0; i < stack_rows; ++i) sums.at[i] += x.at[i] * weight;
      }
      partials[thread] = sums;
    }
    __syncthreads();

    if (thread >= outputs) continue;
    Quad y = {};
    for (int part = 0; part < parts; ++part) {
      const Quad sums = partials[part * outputs + thread];
#pragma unroll
      for (int i = 0; i < stack_rows; ++i) y.at[i] += sums.at[i];
    }
#pragma unroll
    for (int i = 0; i < stack_rows; ++i) {
      y.at[i] = activate(layer.activation, y.at[i] + bias);
      if (first_row + i < rows) layer.output.row(first_row + i)[thread] = y.at[i];
    }
    units[thread] = y;
  }
}

}  // namespace

void run(Queue& queue, const DenseForward& op) {
  Matrix x = op.input;
  for (std::size_t next = 0; next < op.layers.size(); x = op.layers[next - 1].output) {
    Stack stack = {};
    while (next < op.layers.size() && stack.count < max_dense_layers &&
           is_narrow(op.layers[next], op.rows)) {
      stack.layers[stack.count++] = op.layers[next++];
    }
    if (stack.count > 0) {
      queue.launch(stack_kernel, {.blocks = divide_up(op.rows, stack_rows)}, stack, x, op.rows);
      continue;
    }
    const DenseLayer& layer = op.layers[next++];
    multiply(queue, Product{ProductSize{op.rows, layer.outputs, layer.inputs},
                            Rows{x.data, x.stride}, Columns{layer.weights, layer.outputs},
                            StoreOutput{layer.output, layer.bias, layer.activation}});
  }
}

void run(Queue& queue, const DenseBackward& op) {
  for (std::size_t index = op.layers.size(); index-- > 0;) {
    const DenseLayer& layer = op.layers[index];
    const BackwardStep step = backward_step(op, index);
    const Matrix delta = layer.delta;

    // (x, 1)^T delta
    const Product gradients{
        ProductSize{op.parameter_gradients ? layer.inputs + 1 : 0, layer.outputs, op.rows},
        WithOnes<Columns>{{step.input.data, step.input.stride}, layer.inputs},
        Columns{delta.data, delta.stride},
        StoreGradients{{layer.weight_gradient, layer.outputs}, layer.bias_gradient, layer.inputs}};
    // delta W^T
    const Product delta_below{ProductSize{step.count > 0 ? op.rows : 0, step.count, layer.outputs},
                              Rows{delta.data, delta.stride}, Rows{step.weights, layer.outputs},
                              step.store};
    multiply(queue, delta_below, gradients);
  }
}

}  // namespace qflint::kernels::cuda
