// A warp takes one distribution.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/softmax.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void expected_values_kernel(ExpectedValues op) {
  const int count = op.atoms.count;
  for_each_warp_row(op.rows, [&](std::ptrdiff_t row) {
    const float* values = op.distributions + row * count;
    float q = 0;
    if (op.atoms.categorical) {
      const WarpSoftmax softmax(values, count);
      for (int i = lane_index(); i < count; i += warp_size) q += softmax.p(i) * op.atoms.z(i);
    } else {
      for (int i = lane_index(); i < count; i += warp_size) q += values[i];
      q /= static_cast<float>(count);
    }
    q = warp_reduce(q, Sum());
    if (lane_index() == 0) op.q[row] = q;
  });
}

__global__ void expected_values_backward_kernel(ExpectedValuesBackward op) {
  const Atoms atoms = op.forward.atoms;
  for_each_warp_row(op.forward.rows, [&](std::ptrdiff_t row) {
    const WarpSoftmax softmax(op.forward.distributions + row * atoms.count, atoms.count);
    for (int i = lane_index(); i < atoms.count; i += warp_size) {
      const float slope = atoms.categorical ? softmax.p(i) * (atoms.z(i) - op.forward.q[row])
                                            : 1 / static_cast<float>(atoms.count);
      op.grad[row * atoms.count + i] = op.q_grad[row] * slope;
    }
  });
}

}  // namespace

void run(Queue& queue, const ExpectedValues& op) {
  queue.launch(expected_values_kernel, queue.grid_for_warps(op.rows), op);
}

void run(Queue& queue, const ExpectedValuesBackward& op) {
  queue.launch(expected_values_backward_kernel, queue.grid_for_warps(op.forward.rows), op);
}

}  // namespace qflint::kernels::cuda
