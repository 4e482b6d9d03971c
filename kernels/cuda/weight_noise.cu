// A thread takes one value.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/weight_noise.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void draw_noise_kernel(DrawNoise op) {
  for_each_index(op.count,
                 [&](std::size_t i) { op.noise[i] = drawn_noise(op, static_cast<int>(i)); });
}

__global__ void apply_noise_kernel(const __grid_constant__ ApplyNoise op) {
  for_each_element(op.inputs + 1, op.outputs,
                   [&](int row, int column) { NoisyRow(op, row).apply(column); });
}

}  // namespace

void run(Queue& queue, const DrawNoise& op) {
  queue.launch(draw_noise_kernel, queue.grid_for(op.count), op);
}

void run(Queue& queue, const ApplyNoise& op) {
  const std::size_t rows = op.inputs + 1;
  queue.launch(apply_noise_kernel, queue.grid_for(rows * op.outputs), op);
}

}  // namespace qflint::kernels::cuda
