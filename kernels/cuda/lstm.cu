// A launch for each step would cost more than the step. So a block takes one sentence through all
// of time, with only its own barriers between steps: one node forward, and two backward. A step's
// slot in the tape is its position, and threads pass values through the tape, so any width fits.
#include <algorithm>

#include "kernels/cuda/kernels.h"
#include "kernels/cuda/product.h"
#include "kernels/math/lstm.h"

namespace qflint::kernels::cuda {
namespace {

constexpr int most_threads = 512;

/// A thread for each gate, if there are that many.
Grid grid_of(const Sentences& sentences, const LstmShape& shape) {
  return {.blocks = sentences.rows,
          .threads = std::min(divide_up(shape.gates(), warp_size) * warp_size, most_threads)};
}

/// Calls visit(i) for each i in [0, count), spread over the block; then waits for the block.
template <class Index, class Visit>
__device__ void together(Index count, Visit visit) {
  for (Index i = thread_index(); i < count; i += thread_count()) visit(i);
  __syncthreads();
}

__global__ void __launch_bounds__(most_threads) lstm_forward_kernel(LstmForward op) {
  const LstmShape shape = op.layer.shape;
  const int inputs = shape.inputs;
  const int units = shape.units;
  const int length = op.sentences.length(block_index());
  for (int t = 0; t < length; ++t) {
    const std::ptrdiff_t at = op.sentences.position(block_index(), t);
    float* v = op.layer.tape.joined + at * shape.joined();
    float* z = op.layer.tape.gates + at * shape.gates();
    float* c = op.layer.tape.cells + at * units;
    float* h = op.hidden + at * units;

    together(shape.joined(), [&](int k) {
      if (k < inputs) {
        v[k] = op.input[at * inputs + k];
      } else if (k < inputs + units) {
        v[k] = t > 0 ? h[k - inputs - units] : 0;
      } else {
        v[k] = 1;
      }
    });
    together(shape.gates(), [&](int gate) {
      const float* weight = op.layer.weights + gate;
      float sum = 0;
#pragma unroll 8
      for (int k = 0; k < shape.joined(); ++k, weight += shape.gates()) sum += v[k] * __ldg(weight);
      z[gate] = sum;
    });
    together(units, [&](int j) {
      h[j] = lstm_unit_forward(z + j, units, t > 0 ? c[j - units] : 0, c[j]);
    });
  }
}

/// `carries` is [rows][2][units]: what step t + 1 passes back to h, and to c.
__global__ void __launch_bounds__(most_threads)
    lstm_backward_kernel(LstmBackward op, float* carries) {
  const LstmShape shape = op.layer.shape;
  const LstmTape tape = op.layer.tape;
  const int inputs = shape.inputs;
  const int units = shape.units;
  const int length = op.sentences.length(block_index());
  float* dh = carries + std::ptrdiff_t{2} * units * block_index();
  float* dc = dh + units;
  together(2 * units, [&](int j) { dh[j] = 0; });

  // The product for dW goes over every slot, so those of padding must add nothing.
  const std::ptrdiff_t end = op.sentences.position(block_index(), length);
  const std::ptrdiff_t padding = op.sentences.steps - length;
  together(padding * shape.joined(), [&](auto i) { tape.joined[end * shape.joined() + i] = 0; });
  together(padding * shape.gates(), [&](auto i) { tape.gates[end * shape.gates() + i] = 0; });

  for (int t = length - 1; t >= 0; --t) {
    const std::ptrdiff_t at = op.sentences.position(block_index(), t);
    float* dz = tape.gates + at * shape.gates();
    const float* c = tape.cells + at * units;

    together(units, [&](int j) {
      lstm_unit_backward(dz + j, units, t > 0 ? c[j - units] : 0, c[j],
                         op.hidden_grad[at * units + j] + dh[j], dc[j]);
    });
    // dz W^T: a warp reads along a row of W.
    together((inputs + units) * warp_size, [&](int thread) {
      const int k = thread / warp_size;
      const int lane = thread % warp_size;
      const float* weights = op.layer.weights + std::ptrdiff_t{k} * shape.gates();
      float sum = 0;
      for (int gate = lane; gate < shape.gates(); gate += warp_size) {
        sum += dz[gate] * __ldg(weights + gate);
      }
      sum = warp_reduce(sum, Sum());
      if (lane == 0) (k < inputs ? op.input_grad[at * inputs + k] : dh[k - inputs]) = sum;
    });
  }
}

struct StoreSum {
  Matrix sums;

  __device__ void operator()(int row, int column, float sum) const { sums.row(row)[column] = sum; }
};

}  // namespace

void run(Queue& queue, const LstmForward& op) {
  queue.launch(lstm_forward_kernel, grid_of(op.sentences, op.layer.shape), op);
}

void run(Queue& queue, const LstmBackward& op) {
  const LstmShape shape = op.layer.shape;
  auto* carries = queue.workspace<float>(std::size_t{2} * shape.units * op.sentences.rows);
  queue.launch(lstm_backward_kernel, grid_of(op.sentences, shape), op, carries);

  // v^T dz
  const auto slots = static_cast<int>(op.sentences.positions());
  multiply(queue, Product{ProductSize{shape.joined(), shape.gates(), slots},
                          Columns{op.layer.tape.joined, shape.joined()},
                          Columns{op.layer.tape.gates, shape.gates()},
                          StoreSum{{op.weight_gradient, shape.gates()}}});
}

}  // namespace qflint::kernels::cuda
