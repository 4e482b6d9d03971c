// Only h W_h depends on the previous step. So the inputs' part of z is one matmul for all the
// steps, as are dx and dW afterwards. The rest of a step costs less than a launch would, so a block
// takes one sequence through every step, with only its own barriers between them.
//
// The block keeps the hidden state and W_h in shared memory. An LSTM of 100 units is 160 KB, which
// an A100 or an H100 has. Rows of W_h that do not fit are read through the caches, so the cost
// grows evenly with the width. A step's slot in the tape is its position.
#include <algorithm>

#include "kernels/cuda/kernels.h"
#include "kernels/cuda/matmul.h"
#include "kernels/math/recurrent.h"

namespace qflint::kernels::cuda {
namespace {

constexpr int recurrence_threads = 512;

/// The layout of a block's memory: h's part of z or dz, then h or dh, then the cell's memory m or
/// the carry, and then rows of W_h. The names are those of ops/recurrent.h.
struct Recurrence {
  int state_floats;
  int held_rows;  ///< The rows of W_h in shared memory: all of them, or a multiple of 4.
  float* spilt;   ///< [rows][state_floats], for a state that is too large for shared memory.
  Grid grid;
};

Recurrence plan_recurrence(Queue& queue, const Sentences& sentences, const RecurrentShape& shape) {
  const int state = round_up(shape.gates(), 4) + 2 * round_up(shape.units, 4);
  const int room = static_cast<int>(queue.shared_limit() / sizeof(float)) - state;
  const int fit = std::max(room, 0) / shape.gates();
  const int held = fit >= shape.units ? shape.units : fit / 4 * 4;
  const std::size_t floats = room < 0 ? 0 : state + held * shape.gates();
  return {state,
          held,
          queue.workspace<float>(room < 0 ? std::size_t{1} * state * sentences.rows : 0),
          {sentences.rows, std::min(round_up(shape.gates(), warp_size), recurrence_threads),
           floats * sizeof(float)}};
}

/// Calls visit(i) for each i in [0, count), spread over the block.
template <class Index, class Visit>
__device__ void across_block(Index count, Visit visit) {
#pragma unroll 4
  for (Index i = thread_index(); i < count; i += thread_count()) visit(i);
}

template <bool on_chip>
struct RecurrentBlock {
  /// Zeroes the state and loads `held_rows` rows of W_h into shared memory.
  __device__ __forceinline__ RecurrentBlock(const RecurrentLayer& layer, const Recurrence& plan)
      : z(on_chip ? dynamic_shared<float>()
                  : plan.spilt + std::ptrdiff_t{plan.state_floats} * block_index()),
        h(z + round_up(layer.shape.gates(), 4)),
        m(h + round_up(layer.shape.units, 4)),
        held(z + plan.state_floats),
        weights(layer.weights + std::ptrdiff_t{layer.shape.hidden_at()} * layer.shape.gates()) {
    across_block(plan.state_floats, [&](int i) { z[i] = 0; });
    across_block(plan.held_rows * layer.shape.gates(), [&](int i) {
      if constexpr (has_async_copies) {
        copy_async<1>(held + i, weights + i, true);
      } else {
        held[i] = __ldg(weights + i);
      }
    });
    wait_for_copies();
    __syncthreads();
  }

  float* z;
  float* h;
  float* m;
  float* held;
  const float* weights;  ///< W_h
};

/// One unit's pre-activations z, which stay in registers.
template <RecurrentCell cell>
struct UnitSums {
  static constexpr int count = cell == RecurrentCell::gru ? 6 : 4;
  static constexpr int gates = cell == RecurrentCell::gru ? 3 : 4;
  static constexpr int of_hidden = count - gates;  ///< Where h's part starts.

  float at[count] = {};
};

/// A column of h W_h.
template <bool on_chip>
__device__ __forceinline__ float weigh_hidden(const RecurrentBlock<on_chip>& block, int gate,
                                              const RecurrentShape& shape, int held_rows) {
  const int gates = shape.gates();
  Quad sums = {};
  int k = 0;
#pragma unroll 5
  for (; k + 4 <= held_rows; k += 4) {
    const Quad h = *quads(block.h + k);
#pragma unroll
    for (int i = 0; i < 4; ++i) sums.at[i] += h.at[i] * block.held[(k + i) * gates + gate];
  }
#pragma unroll 8
  for (; k < shape.units; ++k) sums.at[0] += block.h[k] * __ldg(block.weights + k * gates + gate);
  return sums.at[0] + sums.at[1] + sums.at[2] + sums.at[3];
}

/// Takes unit j through a step. The tape's gates come in as x W_x.
template <RecurrentCell cell, bool on_chip>
__device__ __forceinline__ void step_unit(const RecurrentForward& op,
                                          const RecurrentBlock<on_chip>& block, std::ptrdiff_t at,
                                          int j) {
  using Sums = UnitSums<cell>;
  const RecurrentShape shape = op.layer.shape;
  const int units = shape.units;
  const float* bias = op.layer.weights + std::ptrdiff_t{shape.bias_at()} * shape.gates() + j;
  float* taped = op.layer.tape.gates + at * shape.sums() + j;
  if (op.for_backward) {
    op.layer.tape.joined[at * shape.joined() + shape.hidden_at() + j] = block.h[j];
    op.layer.tape.previous[at * units + j] = block.m[j];
  }
  if (!op.memory.skips(at)) {
    Sums z;
#pragma unroll
    for (int i = 0; i < Sums::gates; ++i) z.at[i] = taped[i * units] + __ldg(bias + i * units);
#pragma unroll
    for (int i = 0; i < Sums::gates; ++i) z.at[Sums::of_hidden + i] += block.z[i * units + j];
    block.h[j] = unit_forward(cell, z.at, 1, block.m[j]);
#pragma unroll
    for (int i = 0; i < Sums::count; ++i) {
      if (op.for_backward) taped[i * units] = z.at[i];
    }
  }
  op.hidden[at * units + j] = block.h[j];
  if (op.memory.after.data == nullptr) return;
  float* after = op.memory.after.row(static_cast<int>(at)) + j;
  after[0] = block.h[j];
  after[shape.state() - units] = block.m[j];
}

/// In each step a thread computes a column of h W_h, and then updates a unit. It has the same units
/// at every step.
template <RecurrentCell cell, bool on_chip>
__global__ void __launch_bounds__(recurrence_threads, 1)
    recurrent_forward_kernel(const __grid_constant__ RecurrentForward op, Recurrence plan) {
  const RecurrentShape shape = op.layer.shape;
  const float* bias = op.layer.weights + std::ptrdiff_t{shape.joined() - 1} * shape.gates();
  const RecurrentBlock<on_chip> block(op.layer, plan);
  if (op.memory.first.data != nullptr) {
    const float* state = op.memory.first.row(block_index());
    across_block(shape.units, [&](int j) {
      block.h[j] = state[j];
      block.m[j] = state[shape.state() - shape.units + j];
    });
    __syncthreads();
  }

  const std::ptrdiff_t first = op.sentences.position(block_index());
  const int length = op.sentences.length(block_index());
  for (std::ptrdiff_t at = first; at < first + length; ++at) {
    const bool starts = op.memory.starts(at);
    for (int gate = thread_index(); gate < shape.gates(); gate += thread_count()) {
      block.z[gate] =
          __ldg(bias + gate) + (starts ? 0 : weigh_hidden(block, gate, shape, plan.held_rows));
    }
    __syncthreads();

    for (int j = thread_index(); j < shape.units; j += thread_count()) {
      if (starts) block.h[j] = block.m[j] = 0;
      step_unit<cell>(op, block, at, j);
    }
    __syncthreads();
  }

  // The rest of v: x, and the biases' ones.
  const int rest = shape.inputs + 2;
  across_block(op.for_backward ? std::ptrdiff_t{length} * rest : 0, [&](std::ptrdiff_t i) {
    const std::ptrdiff_t at = first + i / rest;
    const auto k = static_cast<int>(i % rest);
    op.layer.tape.joined[at * shape.joined() + (k < shape.hidden_at() ? k : k + shape.units)] =
        k < shape.inputs ? op.input[at * shape.inputs + k] : 1;
  });
}

/// A lane's part of the dot product of dz with row k of W_h.
template <bool on_chip>
__device__ __forceinline__ float weigh_gates(const RecurrentBlock<on_chip>& block, int k, int gates,
                                             bool is_held) {
  float sum = 0;
  if (is_held && gates % 4 == 0) {
    for (int gate = 4 * lane_index(); gate < gates; gate += 4 * warp_size) {
      const Quad dz = *quads(block.z + gate);
      const Quad weights = *quads(block.held + k * gates + gate);
#pragma unroll
      for (int i = 0; i < 4; ++i) sum += dz.at[i] * weights.at[i];
    }
    return sum;
  }
#pragma unroll 8
  for (int gate = lane_index(); gate < gates; gate += warp_size) {
    const int at = k * gates + gate;
    sum += block.z[gate] * (is_held ? block.held[at] : __ldg(block.weights + at));
  }
  return sum;
}

/// Turns the tape's gates into dz. In each step a thread takes a unit, and then a warp takes a row
/// of W_h.
template <RecurrentCell cell, bool on_chip>
__global__ void __launch_bounds__(recurrence_threads, 1)
    recurrent_backward_kernel(const __grid_constant__ RecurrentBackward op, Recurrence plan) {
  using Sums = UnitSums<cell>;
  const RecurrentShape shape = op.layer.shape;
  const RecurrentTape tape = op.layer.tape;
  const int units = shape.units;
  const RecurrentBlock<on_chip> block(op.layer, plan);
  const std::ptrdiff_t first = op.sentences.position(block_index());
  const std::ptrdiff_t end = first + op.sentences.length(block_index());

  // The matmuls go over every slot, so those of padding and of the burn-in must add nothing.
  const std::ptrdiff_t padding = first + op.sentences.steps - end;
  across_block(padding * shape.joined(),
               [&](auto i) { tape.joined[end * shape.joined() + i] = 0; });
  across_block(padding * shape.sums(), [&](auto i) { tape.gates[end * shape.sums() + i] = 0; });
  across_block(std::ptrdiff_t{op.memory.burn_in} * shape.sums(),
               [&](auto i) { tape.gates[first * shape.sums() + i] = 0; });

  for (std::ptrdiff_t at = end - 1; at >= first + op.memory.burn_in; --at) {
    const bool skips = op.memory.skips(at);
    const bool passes_back = !skips && !op.memory.starts(at);
    for (int j = thread_index(); j < units; j += thread_count()) {
      float* taped = tape.gates + at * shape.sums() + j;
      Sums dz;
      if (!skips) {
#pragma unroll
        for (int i = 0; i < Sums::count; ++i) dz.at[i] = taped[i * units];
        unit_backward(cell, dz.at, 1, tape.previous[at * units + j],
                      op.hidden_grad[at * units + j] + block.h[j], block.m[j]);
      }
#pragma unroll
      for (int i = 0; i < Sums::count; ++i) taped[i * units] = dz.at[i];
#pragma unroll
      for (int i = 0; i < Sums::gates; ++i) block.z[i * units + j] = dz.at[Sums::of_hidden + i];
      if (!passes_back) block.h[j] = block.m[j] = 0;
    }
    if (!passes_back || at == first + op.memory.burn_in) continue;
    __syncthreads();

    for (int k = thread_index() / warp_size; k < units; k += thread_count() / warp_size) {
      const float dh = warp_reduce(weigh_gates(block, k, shape.gates(), k < plan.held_rows), Sum());
      if (lane_index() == 0) block.h[k] = dh;
    }
    __syncthreads();
  }
}

/// An epilogue that stores the plain sum. If it is given `tokens`, it skips the rows of padding.
struct StoreSum {
  Matrix sums;
  const std::int32_t* tokens = nullptr;

  __device__ void operator()(int row, int column, float sum) const {
    if (tokens == nullptr || tokens[row] != padding_token) sums.row(row)[column] = sum;
  }
};

template <RecurrentCell cell>
void launch(Queue& queue, const RecurrentForward& op, const Recurrence& plan) {
  queue.launch(plan.grid.shared_bytes > 0 ? recurrent_forward_kernel<cell, true>
                                          : recurrent_forward_kernel<cell, false>,
               plan.grid, op, plan);
}

template <RecurrentCell cell>
void launch(Queue& queue, const RecurrentBackward& op, const Recurrence& plan) {
  queue.launch(plan.grid.shared_bytes > 0 ? recurrent_backward_kernel<cell, true>
                                          : recurrent_backward_kernel<cell, false>,
               plan.grid, op, plan);
}

template <class Op>
void run_through_time(Queue& queue, const Op& op) {
  const Recurrence plan = plan_recurrence(queue, op.sentences, op.layer.shape);
  if (op.layer.shape.is_gru()) return launch<RecurrentCell::gru>(queue, op, plan);
  launch<RecurrentCell::lstm>(queue, op, plan);
}

}  // namespace

void run(Queue& queue, const RecurrentForward& op) {
  const RecurrentShape shape = op.layer.shape;
  const auto slots = static_cast<int>(op.sentences.positions());
  // x W_x
  multiply(queue, Matmul{MatmulSize{slots, shape.gates(), shape.inputs},
                         Rows{op.input, shape.inputs}, Columns{op.layer.weights, shape.gates()},
                         StoreSum{{op.layer.tape.gates, shape.sums()}, op.sentences.tokens}});
  run_through_time(queue, op);
}

void run(Queue& queue, const RecurrentBackward& op) {
  const RecurrentShape shape = op.layer.shape;
  run_through_time(queue, op);

  // dz W_x^T, and v^T dz
  const auto slots = static_cast<int>(op.sentences.positions());
  const float* dz = op.layer.tape.gates;
  for (int part = 0; part < shape.parts(); ++part) {
    const auto [first, rows, sums] = shape.part(part);
    const Matmul dw{
        MatmulSize{rows, shape.gates(), slots},
        Columns{op.layer.tape.joined + first, shape.joined()}, Columns{dz + sums, shape.sums()},
        StoreSum{{op.weight_gradient + std::ptrdiff_t{first} * shape.gates(), shape.gates()}}};
    if (part > 0 || op.input_grad == nullptr) {
      multiply(queue, dw);
      continue;
    }
    multiply(queue,
             Matmul{MatmulSize{slots, shape.inputs, shape.gates()}, Rows{dz, shape.sums()},
                    Rows{op.layer.weights, shape.gates()},
                    StoreSum{{op.input_grad, shape.inputs}, op.sentences.tokens}},
             dw);
  }
}

}  // namespace qflint::kernels::cuda
