// Each row goes through a stack of layers independently of the others. So a block takes four rows
// through every layer, with only its own barriers between them, and the grid's y is the stack.
//
// Every block streams all the weights from L2, and that is the cost. A thread reads four at a time
// and keeps 4 x 4 sums, so that 256 threads have 32 KB of loads in flight. Activations are in
// shared memory, where 16 bytes for each of 1,024 units leave room for two layers'.
#include <algorithm>
#include <bit>

#include "kernels/cuda/dense.h"
#include "kernels/cuda/dense_stack.h"
#include "kernels/cuda/dense_step.h"
#include "kernels/cuda/td_row.h"

namespace qflint::kernels::cuda {
namespace {

constexpr int most_units = 1024;
constexpr int stack_rows = 4;  // A block's rows: one Quad holds a unit's value in all of them.

/// Each stack is a range of `layers`, in the order in which they run.
template <class Layer>
struct Stacks {
  struct Stack {
    Matrix start;  ///< The input, or in the backward pass the last layer's grad.
    int width;     ///< The columns of `start`.
    int rows;
    int begin, end;
  };

  Stack stacks[most_networks];
  Layer layers[max_dense_layers];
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

/// Reads four weights, or one if the layer's weights are not aligned for a Quad.
template <int width>
__device__ Quad read_weights(const float* weights) {
  return width == 4 ? read_quad(weights) : Quad{{__ldg(weights)}};
}

struct ForwardMemory {
  /// Two quads more than the threads, so that neighbouring outputs are in different banks.
  static constexpr int pitch = block_size + 2;

  Quad units[most_units];  ///< The current layer's input.
  Quad partials[4 * pitch];
};

/// A thread takes `width` outputs. If that leaves threads idle, each sum is split among several.
template <int width>
__device__ __forceinline__ void carry_forward(const DenseLayer& layer, int rows,
                                              ForwardMemory& memory) {
  const int groups = layer.outputs / width;
  const int parts = min(max(block_size / groups, 1), 16);
  float bias = __ldg(layer.bias + thread_index() % layer.outputs);  // Overlaps the weights' loads.
  __syncthreads();
  for (int job = thread_index(); job < parts * groups; job += block_size) {
    const float* column = layer.weights + job % groups * width;
    Quad sums[width] = {};
#pragma unroll 8
    for (int unit = job / groups; unit < layer.inputs; unit += parts) {
      const Quad weights = read_weights<width>(column + unit * layer.outputs);
      const Quad x = memory.units[unit];
#pragma unroll
      for (int i = 0; i < width * stack_rows; ++i) {
        sums[i / stack_rows].at[i % stack_rows] +=
            weights.at[i / stack_rows] * x.at[i % stack_rows];
      }
    }
#pragma unroll
    for (int j = 0; j < width; ++j) memory.partials[j * ForwardMemory::pitch + job] = sums[j];
  }
  __syncthreads();

  for (int output = thread_index(); output < layer.outputs; output += block_size) {
    if (output >= block_size) bias = __ldg(layer.bias + output);
    const Quad* partials = memory.partials + output % width * ForwardMemory::pitch + output / width;
    Quad y = {};
    for (int part = 0; part < parts; ++part) {
      const Quad sums = partials[part * groups];
#pragma unroll
      for (int i = 0; i < stack_rows; ++i) y.at[i] += sums.at[i];
    }
#pragma unroll
    for (float& value : y.at) value = activate(layer.activation, value + bias);
    write_unit(layer.output, output, rows, y);
    memory.units[output] = y;
  }
}

/// Unless it is told that few blocks will do, nvcc 12.0 spills to fit eight on a multiprocessor.
__global__ void __launch_bounds__(block_size, 2)
    forward_stack_kernel(const __grid_constant__ Stacks<DenseLayer> all) {
  const auto& stack = all.stacks[blockIdx.y];
  if (block_index() * stack_rows >= stack.rows) return;
  auto& memory = shared<ForwardMemory>();
  for (int unit = thread_index(); unit < stack.width; unit += block_size) {
    memory.units[unit] = read_unit(stack.start, unit, stack.rows);
  }
  for (int index = stack.begin; index < stack.end; ++index) {
    const DenseLayer& layer = all.layers[index];
    if (aligned_for_quads(layer.weights, layer.outputs)) {
      carry_forward<4>(layer, stack.rows, memory);
    } else {
      carry_forward<1>(layer, stack.rows, memory);
    }
  }
}

struct BackwardLayer {
  BackwardStep step;
  int outputs;
  int lanes;  ///< The lanes that share one input's sum: a power of 2.
};

/// Here a sum runs along a row of the weights, so a quad is four units of one row.
struct BackwardMemory {
  alignas(16) float grads[stack_rows][most_units];  ///< The current layer's grad.
  alignas(16) float sums[stack_rows][most_units];
};

/// A thread takes four inputs. Their weights lie along rows, which neighbouring lanes share.
template <int width>
__device__ __forceinline__ void weigh_grads(const BackwardLayer& layer, BackwardMemory& memory) {
  const BackwardStep& step = layer.step;
  const int part = thread_index() % layer.lanes;
  // Every lane of a warp must enter the loop, because of the shuffles.
  const int jobs = round_up(divide_up(step.count, 4) * layer.lanes, warp_size);
  for (int job = thread_index(); job < jobs; job += block_size) {
    const int first = job / layer.lanes * 4;
    Quad sums[stack_rows] = {};
#pragma unroll 2
    for (int unit = part * width; unit < layer.outputs; unit += layer.lanes * width) {
      Quad weights[4];
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const int input = min(first + j, step.count - 1);
        weights[j] = read_weights<width>(step.weights + input * layer.outputs + unit);
      }
#pragma unroll
      for (int row = 0; row < stack_rows; ++row) {
        const float* from = &memory.grads[row][unit];
        const Quad grad = width == 4 ? *quads(from) : Quad{{*from}};
#pragma unroll
        for (int i = 0; i < 4 * width; ++i)
          sums[row].at[i % 4] += weights[i % 4].at[i / 4] * grad.at[i / 4];
      }
    }
#pragma unroll
    for (int row = 0; row < stack_rows; ++row) {
#pragma unroll
      for (float& sum : sums[row].at) sum = warp_reduce(sum, Sum(), layer.lanes);
      if (part == 0 && first < step.count) *quads(&memory.sums[row][first]) = sums[row];
    }
  }
}

__device__ __forceinline__ void carry_back(const BackwardLayer& layer, int rows,
                                           BackwardMemory& memory) {
  const BackwardStep& step = layer.step;
  if (step.count == 0) return;
  Quad y = read_unit(step.store.y, thread_index() % step.count, rows);  // Loaded early.
  __syncthreads();
  if (aligned_for_quads(step.weights, layer.outputs)) {
    weigh_grads<4>(layer, memory);
  } else {
    weigh_grads<1>(layer, memory);
  }
  __syncthreads();

  for (int input = thread_index(); input < step.count; input += block_size) {
    if (input >= block_size) y = read_unit(step.store.y, input, rows);
    Quad grad;
#pragma unroll
    for (int i = 0; i < stack_rows; ++i) {
      grad.at[i] = back_through(step.store.activation, y.at[i], memory.sums[i][input]);
      memory.grads[i][input] = grad.at[i];
    }
    write_unit(step.store.grad, input, rows, grad);
  }
}

/// If `loss` has no rows, no loss is computed.
__global__ void __launch_bounds__(block_size, 2)
    backward_stack_kernel(const __grid_constant__ Stacks<BackwardLayer> all, TdLoss loss,
                          Rendezvous rendezvous) {
  const auto& stack = all.stacks[blockIdx.y];
  if (block_index() * stack_rows >= stack.rows) return;
  auto& memory = shared<BackwardMemory>();
  float totals[total_count] = {};
  const int row = block_index() * stack_rows + thread_index();
  if (thread_index() < stack_rows && row < loss.rows) td_row(loss, row, totals);
  __syncthreads();

  for (int unit = thread_index(); unit < stack.width; unit += block_size) {
    const Quad grad = read_unit(stack.start, unit, stack.rows);
#pragma unroll
    for (int i = 0; i < stack_rows; ++i) memory.grads[i][unit] = grad.at[i];
  }
  for (int index = stack.begin; index < stack.end; ++index) {
    carry_back(all.layers[index], stack.rows, memory);
  }
  report(totals, loss.rows, loss.statistics, rendezvous);
}

template <class Op>
Grid grid_of_stacks(std::span<const Op> ops) {
  const int rows = std::ranges::max(ops, {}, &Op::rows).rows;
  return {dim3(divide_up(rows, stack_rows), static_cast<unsigned>(ops.size()))};
}

}  // namespace

/// A multiprocessor reads about 64 bytes a cycle from L2, so 2^17 weights take a block 8,000
/// cycles. That is about what it costs to leave the stack for a matmul and come back. Past 256
/// rows the blocks of a few networks have to share multiprocessors, and the bound falls in
/// proportion.
std::size_t count_narrow(std::span<const DenseLayer> layers, int rows) {
  const auto wide = std::ranges::find_if(layers, [&](const DenseLayer& layer) {
    return std::max(layer.inputs, layer.outputs) > most_units || rows > 8192 ||
           layer.inputs * layer.outputs > (1 << 25) / std::max(rows, 256);
  });
  return wide - layers.begin();
}

/// A single layer is not run as a stack, since as a matmul it takes only one launch.
bool is_stack(const DenseBackward& op) {
  return op.layers.size() > 1 && count_narrow(op.layers, op.rows) == op.layers.size();
}

void run_stacks(Queue& queue, std::span<const DenseForward> ops) {
  Stacks<DenseLayer> all = {};
  int count = 0;
  for (std::size_t i = 0; i < ops.size(); ++i) {
    const int begin = count;
    for (const DenseLayer& layer : ops[i].layers) all.layers[count++] = layer;
    all.stacks[i] = {ops[i].input, ops[i].layers.front().inputs, ops[i].rows, begin, count};
  }
  queue.launch(forward_stack_kernel, grid_of_stacks(ops), all);
}

void run_stacks(Queue& queue, std::span<const DenseBackward> ops, const TdLoss& loss) {
  Stacks<BackwardLayer> all = {};
  int count = 0;
  for (std::size_t i = 0; i < ops.size(); ++i) {
    const int begin = count;
    for (std::size_t index = ops[i].layers.size(); index-- > 0; ++count) {
      // Eight lanes read a whole cache line.
      const int outputs = ops[i].layers[index].outputs;
      const auto lanes = std::bit_floor(static_cast<unsigned>(std::clamp(outputs / 4, 1, 8)));
      all.layers[count] = {backward_step(ops[i], index), outputs, static_cast<int>(lanes)};
    }
    const DenseLayer& last = ops[i].layers.back();
    all.stacks[i] = {last.grad, last.outputs, ops[i].rows, begin, count};
  }
  const Grid grid = grid_of_stacks(ops);
  queue.launch(backward_stack_kernel, grid, all, loss,
               queue.rendezvous(total_count * static_cast<int>(grid.blocks.x), 1));
}

}  // namespace qflint::kernels::cuda
