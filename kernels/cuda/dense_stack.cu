// A row's way through a stack depends on no other row. So a block takes four rows through every
// layer, with only its own barriers between them, and the grid's y is the stack. The gradients sum
// over rows, so they need a launch of their own.
#include <algorithm>
#include <bit>

#include "kernels/cuda/dense_stack.h"
#include "kernels/cuda/dense_step.h"
#include "kernels/cuda/product.h"
#include "kernels/cuda/td_row.h"

namespace qflint::kernels::cuda {
namespace {

constexpr int most_narrow_inputs = 1024;
constexpr int stack_rows = 4;  // A block's rows: one Quad holds a unit's value in all of them.

/// Each stack is a range of `layers`, in the order in which they run.
template <class Layer>
struct Stacks {
  struct Stack {
    Matrix start;  ///< The input, or going backward the last grad.
    int width;     ///< Of that.
    int begin, end;
  };

  Stack stacks[max_dense_layers];
  Layer layers[max_dense_layers];
  int rows;
};

/// Rows past the end repeat the last one, and are never stored.
__device__ Quad read_unit(Matrix matrix, int unit, int rows) {
  Quad values;
#pragma unroll
  for (int i = 0; i < stack_rows; ++i) {
    values.at[i] = matrix.row(min(block_index() * stack_rows + i, rows - 1))[unit];
  }
  return values;
}

__device__ void write_unit(Matrix matrix, int unit, int rows, const Quad& values) {
#pragma unroll
  for (int i = 0; i < stack_rows; ++i) {
    const int row = block_index() * stack_rows + i;
    if (row < rows) matrix.row(row)[unit] = values.at[i];
  }
}

/// The sum of units[i] * weights[i * stride] over every `parts`th i below `count`, from `part` on.
__device__ Quad weigh(const Quad* units, const float* weights, int stride, int count, int part,
                      int parts) {
  Quad sums = {};
#pragma unroll 8
  for (int unit = part; unit < count; unit += parts) {
    const float weight = __ldg(weights + unit * stride);
    const Quad x = units[unit];
#pragma unroll
    for (int i = 0; i < stack_rows; ++i) sums.at[i] += x.at[i] * weight;
  }
  return sums;
}

struct ForwardMemory {
  Quad units[most_narrow_inputs];  ///< The present layer's input.
  Quad partials[block_size];       ///< [parts][outputs]
};

/// A layer with fewer outputs than the block has threads is summed in parts, each over some inputs.
/// Unless it is told that few blocks will do, nvcc 12.0 spills to fit eight on a multiprocessor.
__global__ void __launch_bounds__(block_size, 2)
    forward_stack_kernel(const __grid_constant__ Stacks<DenseLayer> all) {
  auto& [units, partials] = shared<ForwardMemory>();
  const auto& stack = all.stacks[blockIdx.y];
  const int thread = thread_index();
  for (int unit = thread; unit < stack.width; unit += block_size) {
    units[unit] = read_unit(stack.start, unit, all.rows);
  }

  for (int index = stack.begin; index < stack.end; ++index) {
    const DenseLayer& layer = all.layers[index];
    const int outputs = layer.outputs;
    const int parts = min(block_size / outputs, 16);
    const float bias = __ldg(layer.bias + thread % outputs);  // Early, to arrive with the weights.
    __syncthreads();
    if (thread < parts * outputs) {
      partials[thread] = weigh(units, layer.weights + thread % outputs, outputs, layer.inputs,
                               thread / outputs, parts);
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
    for (float& value : y.at) value = activate(layer.activation, value + bias);
    write_unit(layer.output, thread, all.rows, y);
    units[thread] = y;
  }
}

struct BackwardLayer {
  BackwardStep step;
  int outputs;
  int lanes;  ///< That share an input: a power of 2.
};

struct BackwardMemory {
  Quad grads[2][block_size];  ///< The present layer's and the one's below, in turn.
};

/// An input's weights lie together, so its sum is shared among neighbouring lanes.
__device__ void carry_back(const BackwardLayer& layer, int rows, const Quad* grad, Quad* below) {
  const BackwardStep& step = layer.step;
  const int part = thread_index() % layer.lanes;
  // Whole warps go round, because of the shuffles.
  const int threads = divide_up(step.count * layer.lanes, warp_size) * warp_size;
  for (int thread = thread_index(); thread < threads; thread += block_size) {
    const int input = min(thread / layer.lanes, step.count - 1);
    const Quad y = read_unit(step.store.y, input, rows);
    Quad sums =
        weigh(grad, step.weights + input * layer.outputs, 1, layer.outputs, part, layer.lanes);
#pragma unroll
    for (int i = 0; i < stack_rows; ++i) {
      sums.at[i] =
          back_through(step.store.activation, y.at[i], warp_reduce(sums.at[i], Sum(), layer.lanes));
    }
    if (thread != input * layer.lanes) continue;
    write_unit(step.store.grad, input, rows, sums);
    if (input < block_size) below[input] = sums;  // Only the stack's own input can be wider.
  }
}

/// With no rows, the loss is left out.
__global__ void __launch_bounds__(block_size, 2)
    backward_stack_kernel(const __grid_constant__ Stacks<BackwardLayer> all, TdLoss loss,
                          Rendezvous rendezvous) {
  auto& grads = shared<BackwardMemory>().grads;
  const auto& stack = all.stacks[blockIdx.y];
  const int thread = thread_index();
  float totals[total_count] = {};
  const int row = block_index() * stack_rows + thread;
  if (thread < stack_rows && row < loss.rows) td_row(loss, row, totals);
  __syncthreads();

  if (thread < stack.width) grads[0][thread] = read_unit(stack.start, thread, all.rows);
  for (int index = stack.begin, turn = 0; index < stack.end; ++index, turn ^= 1) {
    __syncthreads();
    carry_back(all.layers[index], all.rows, grads[turn], grads[turn ^ 1]);
  }
  report(totals, loss.rows, loss.statistics, rendezvous);
}

Grid grid_of(int rows, std::size_t stacks) {
  return {.blocks = dim3(divide_up(rows, stack_rows), static_cast<unsigned>(stacks))};
}

}  // namespace

/// Every block reads all of a narrow layer's weights, so both they and the blocks must be few.
std::size_t count_narrow(std::span<const DenseLayer> layers, int rows) {
  const auto wide = std::ranges::find_if(layers, [&](const DenseLayer& layer) {
    return layer.outputs > block_size || layer.inputs > most_narrow_inputs ||
           layer.inputs * layer.outputs > 32768 || rows > 2048;
  });
  return std::min<std::size_t>(wide - layers.begin(), max_dense_layers);
}

bool is_stack(const DenseForward& op) {
  return count_narrow(op.layers, op.rows) == op.layers.size();
}

/// A single layer is one launch as a product.
bool is_stack(const DenseBackward& op) {
  return op.layers.size() > 1 && count_narrow(op.layers, op.rows) == op.layers.size();
}

void run_stacks(Queue& queue, std::span<const DenseForward> ops) {
  Stacks<DenseLayer> all = {};
  all.rows = ops[0].rows;
  int count = 0;
  for (std::size_t i = 0; i < ops.size(); ++i) {
    const int begin = count;
    for (const DenseLayer& layer : ops[i].layers) all.layers[count++] = layer;
    all.stacks[i] = {ops[i].input, ops[i].layers.front().inputs, begin, count};
  }
  queue.launch(forward_stack_kernel, grid_of(all.rows, ops.size()), all);
}

void run_stacks(Queue& queue, std::span<const DenseBackward> ops, const TdLoss& loss) {
  Stacks<BackwardLayer> all = {};
  all.rows = ops[0].rows;
  GradientProduct gradients[max_dense_layers];
  int count = 0;
  for (std::size_t i = 0; i < ops.size(); ++i) {
    const int begin = count;
    for (std::size_t index = ops[i].layers.size(); index-- > 0; ++count) {
      // A lane gets about 16 weights, and 8 lanes read a whole sector of memory.
      const int outputs = ops[i].layers[index].outputs;
      const auto lanes = std::bit_floor(static_cast<unsigned>(std::clamp(outputs / 16, 1, 8)));
      all.layers[count] = {backward_step(ops[i], index), outputs, static_cast<int>(lanes)};
      gradients[count] = gradients_of(ops[i], index);
    }
    all.stacks[i] = {ops[i].layers.back().grad, ops[i].layers.back().outputs, begin, count};
  }
  const Grid grid = grid_of(all.rows, ops.size());
  queue.launch(backward_stack_kernel, grid, all, loss,
               queue.rendezvous(total_count * static_cast<int>(grid.blocks.x), 1));
  multiply_all<max_dense_layers>(queue, std::span<const GradientProduct>(gradients, count));
}

}  // namespace qflint::kernels::cuda
