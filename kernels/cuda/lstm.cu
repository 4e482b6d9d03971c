// Only h W_h has to wait for the step before. So the inputs' part of z is one product for all the
// steps, as are dx and dW afterwards. The rest would cost less than a launch for each step, so a
// block takes one sentence through all of time, with only its own barriers between steps.
//
// The block keeps the state and W_h in shared memory. 100 units are 160 KB, which an A100 or an
// H100 has. Rows of W_h that do not fit are read through the caches, so the cost grows evenly with
// the width. A step's slot in the tape is its position.
#include <algorithm>

#include "kernels/cuda/kernels.h"
#include "kernels/cuda/product.h"
#include "kernels/math/lstm.h"

namespace qflint::kernels::cuda {
namespace {

constexpr int recurrence_threads = 512;

/// A block's memory: z or dz, h or dh, and c or what is carried back to it; then rows of W_h.
struct Recurrence {
  int state_floats;
  int held_rows;  ///< A multiple of 4, unless that is all of them.
  float* spilt;   ///< [rows][state_floats], for a state that is too wide for the chip itself.
  Grid grid;
};

Recurrence plan_recurrence(Queue& queue, const Sentences& sentences, const LstmShape& shape) {
  const int state = shape.gates() + 2 * round_up(shape.units, 4);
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
struct LstmBlock {
  /// Zeroes the state and brings the weights in.
  __device__ __forceinline__ LstmBlock(const LstmLayer& layer, const Recurrence& plan)
      : z(on_chip ? dynamic_shared<float>()
                  : plan.spilt + std::ptrdiff_t{plan.state_floats} * block_index()),
        h(z + layer.shape.gates()),
        c(h + round_up(layer.shape.units, 4)),
        held(z + plan.state_floats),
        weights(layer.weights + std::ptrdiff_t{layer.shape.inputs} * layer.shape.gates()) {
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
  float* c;
  float* held;
  const float* weights;  ///< W_h, and then the two biases.
};

/// The tape's gates come in as x W_x. A thread has a gate, and then a unit.
template <bool on_chip>
__global__ void __launch_bounds__(recurrence_threads, 1)
    lstm_forward_kernel(LstmForward op, Recurrence plan) {
  const LstmShape shape = op.layer.shape;
  const LstmTape tape = op.layer.tape;
  const int units = shape.units;
  const int gates = shape.gates();
  const LstmBlock<on_chip> block(op.layer, plan);
  const int length = op.sentences.length(block_index());
  for (int t = 0; t < length; ++t) {
    const std::ptrdiff_t at = op.sentences.position(block_index(), t);
    for (int gate = thread_index(); gate < gates; gate += thread_count()) {
      const float* column = block.weights + gate;
      const float start = tape.gates[at * gates + gate];
      const float biases[] = {__ldg(column + units * gates), __ldg(column + (units + 1) * gates)};
      Quad sums = {};
      int k = 0;
#pragma unroll 5
      for (; k + 4 <= plan.held_rows; k += 4) {
        const Quad h = *quads(block.h + k);
#pragma unroll
        for (int i = 0; i < 4; ++i) sums.at[i] += h.at[i] * block.held[(k + i) * gates + gate];
      }
#pragma unroll 8
      for (; k < units; ++k) sums.at[0] += block.h[k] * __ldg(column + k * gates);
      block.z[gate] =
          sums.at[0] + sums.at[1] + sums.at[2] + sums.at[3] + (start + biases[0] + biases[1]);
    }
    __syncthreads();

    for (int j = thread_index(); j < units; j += thread_count()) {
      if (op.for_backward) tape.joined[at * shape.joined() + shape.inputs + j] = block.h[j];
      block.h[j] = lstm_unit_forward(block.z + j, units, block.c[j], block.c[j]);
      op.hidden[at * units + j] = block.h[j];
      if (!op.for_backward) continue;
      tape.cells[at * units + j] = block.c[j];
      for (int gate = j; gate < gates; gate += units) tape.gates[at * gates + gate] = block.z[gate];
    }
    __syncthreads();
  }

  // The rest of v: x, and the biases' ones.
  const std::ptrdiff_t first = op.sentences.position(block_index());
  const int rest = shape.inputs + LstmShape::biases;
  across_block(op.for_backward ? std::ptrdiff_t{length} * rest : 0, [&](std::ptrdiff_t i) {
    const std::ptrdiff_t at = first + i / rest;
    const auto k = static_cast<int>(i % rest);
    tape.joined[at * shape.joined() + (k < shape.inputs ? k : k + units)] =
        k < shape.inputs ? op.input[at * shape.inputs + k] : 1;
  });
}

/// A lane's part of dz . row k of W_h.
template <bool on_chip>
__device__ __forceinline__ float weigh_gates(const LstmBlock<on_chip>& block, int k, int gates,
                                             bool is_held) {
  const int lane = thread_index() % warp_size;
  float sum = 0;
  if (is_held) {
    for (int gate = 4 * lane; gate < gates; gate += 4 * warp_size) {
      const Quad dz = *quads(block.z + gate);
      const Quad weights = *quads(block.held + k * gates + gate);
#pragma unroll
      for (int i = 0; i < 4; ++i) sum += dz.at[i] * weights.at[i];
    }
    return sum;
  }
#pragma unroll 8
  for (int gate = lane; gate < gates; gate += warp_size) {
    sum += block.z[gate] * __ldg(block.weights + k * gates + gate);
  }
  return sum;
}

/// Turns the tape's gates into dz. A thread has a unit, and then a warp has a row of W_h.
template <bool on_chip>
__global__ void __launch_bounds__(recurrence_threads, 1)
    lstm_backward_kernel(LstmBackward op, Recurrence plan) {
  const LstmShape shape = op.layer.shape;
  const LstmTape tape = op.layer.tape;
  const int units = shape.units;
  const int gates = shape.gates();
  const LstmBlock<on_chip> block(op.layer, plan);
  const int length = op.sentences.length(block_index());

  // The product for dW goes over every slot, so those of padding must add nothing.
  const std::ptrdiff_t end = op.sentences.position(block_index(), length);
  const std::ptrdiff_t padding = op.sentences.steps - length;
  across_block(padding * shape.joined(),
               [&](auto i) { tape.joined[end * shape.joined() + i] = 0; });
  across_block(padding * gates, [&](auto i) { tape.gates[end * gates + i] = 0; });

  for (int t = length - 1; t >= 0; --t) {
    const std::ptrdiff_t at = op.sentences.position(block_index(), t);
    for (int j = thread_index(); j < units; j += thread_count()) {
      float* taped = tape.gates + at * gates + j;
      const float* c = tape.cells + at * units + j;
      Quad dz;
#pragma unroll
      for (int i = 0; i < 4; ++i) dz.at[i] = taped[i * units];
      lstm_unit_backward(dz.at, 1, t > 0 ? c[-units] : 0, *c,
                         op.hidden_grad[at * units + j] + block.h[j], block.c[j]);
#pragma unroll
      for (int i = 0; i < 4; ++i) taped[i * units] = block.z[i * units + j] = dz.at[i];
    }
    if (t == 0) break;
    __syncthreads();

    for (int k = thread_index() / warp_size; k < units; k += thread_count() / warp_size) {
      const float dh = warp_reduce(weigh_gates(block, k, gates, k < plan.held_rows), Sum());
      if (thread_index() % warp_size == 0) block.h[k] = dh;
    }
    __syncthreads();
  }
}

/// Leaves out the rows of padding, if it is given the tokens.
struct StoreSum {
  Matrix sums;
  const std::int32_t* tokens = nullptr;

  __device__ void operator()(int row, int column, float sum) const {
    if (tokens == nullptr || tokens[row] != padding_token) sums.row(row)[column] = sum;
  }
};

}  // namespace

void run(Queue& queue, const LstmForward& op) {
  const LstmShape shape = op.layer.shape;
  const auto slots = static_cast<int>(op.sentences.positions());
  // x W_x
  multiply(queue, Product{ProductSize{slots, shape.gates(), shape.inputs},
                          Rows{op.input, shape.inputs}, Columns{op.layer.weights, shape.gates()},
                          StoreSum{{op.layer.tape.gates, shape.gates()}, op.sentences.tokens}});

  const Recurrence plan = plan_recurrence(queue, op.sentences, shape);
  queue.launch(plan.grid.shared_bytes > 0 ? lstm_forward_kernel<true> : lstm_forward_kernel<false>,
               plan.grid, op, plan);
}

void run(Queue& queue, const LstmBackward& op) {
  const LstmShape shape = op.layer.shape;
  const Recurrence plan = plan_recurrence(queue, op.sentences, shape);
  queue.launch(
      plan.grid.shared_bytes > 0 ? lstm_backward_kernel<true> : lstm_backward_kernel<false>,
      plan.grid, op, plan);

  // dz W_x^T, and v^T dz
  const auto slots = static_cast<int>(op.sentences.positions());
  const float* dz = op.layer.tape.gates;
  multiply(queue,
           Product{ProductSize{slots, shape.inputs, shape.gates()}, Rows{dz, shape.gates()},
                   Rows{op.layer.weights, shape.gates()},
                   StoreSum{{op.input_grad, shape.inputs}, op.sentences.tokens}},
           Product{ProductSize{shape.joined(), shape.gates(), slots},
                   Columns{op.layer.tape.joined, shape.joined()}, Columns{dz, shape.gates()},
                   StoreSum{{op.weight_gradient, shape.gates()}}});
}

}  // namespace qflint::kernels::cuda
