// Adam and the target update in one pass over memory, 16 bytes at a time.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/adam.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void adam_kernel(Adam op) {
  // The bias corrections need doubles, which are slow on most GPUs, so one thread a block does
  // them.
  if (thread_index() == 0) shared<AdamStep>() = adam_step(op);
  __syncthreads();
  const AdamStep step = shared<AdamStep>();

  for_each_index(op.size / 4, [&](std::size_t i) {
    const Quad g = quads(op.gradients)[i];
    Quad p = quads(op.parameters)[i];
    Quad m = quads(op.first_moments)[i];
    Quad v = quads(op.second_moments)[i];
    Quad target = step.tau != 0 ? quads(op.target)[i] : p;
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      adam_update(step, g.at[j], p.at[j], m.at[j], v.at[j]);
      target.at[j] = blend(target.at[j], p.at[j], step.tau);
    }
    quads(op.parameters)[i] = p;
    quads(op.first_moments)[i] = m;
    quads(op.second_moments)[i] = v;
    if (step.tau != 0) quads(op.target)[i] = target;
  });

  for_each_index(op.size % 4, [&](std::size_t from_end) {
    const std::size_t i = op.size - 1 - from_end;
    adam_update(step, op.gradients[i], op.parameters[i], op.first_moments[i], op.second_moments[i]);
    if (step.tau != 0) op.target[i] = blend(op.target[i], op.parameters[i], step.tau);
  });
}

}  // namespace

void run(Queue& queue, const Adam& op) {
  queue.launch(adam_kernel, queue.grid_for(op.size / 4), op);
}

}  // namespace qflint::kernels::cuda
