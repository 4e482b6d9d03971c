#include "kernels/cuda/kernels.h"
#include "kernels/cuda/tick.h"
#include "kernels/math/sample_uniform.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void sample_uniform_kernel(Tick tick, SampleUniform op) {
  tick_first(tick);
  for_each_index(op.count, [&](std::size_t i) {
    op.slots[i] = op.usable[drawn_position(op, static_cast<int>(i))];
  });
}

}  // namespace

void run(Queue& queue, const SampleUniform& op) {
  queue.launch(sample_uniform_kernel, queue.grid_for(op.count), Tick{}, op);
}

void run(Queue& queue, const Tick& tick, const SampleUniform& op) {
  queue.launch(sample_uniform_kernel, {}, tick, op);
}

}  // namespace qflint::kernels::cuda
