// A thread takes one value of a row, and writes all its copies.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/normalise.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void critic_inputs_kernel(CriticInputs op, std::size_t width) {
  const std::size_t copy_size = op.rows * width;
  for_each_index(copy_size, [&](std::size_t i) {
    const std::size_t row = i / width;
    const int column = static_cast<int>(i - row * width);
    float value = 0;
    if (column < op.observation_size) {
      const std::size_t source = row * op.observation_size + column;
      value = normalise(op.normalisation, column, op.observations[source]);
      op.next_inputs[i] = normalise(op.normalisation, column, op.next_observations[source]);
    } else {
      value = op.actions[row * op.action_size + (column - op.observation_size)];
    }
    for (int copy = 0; copy < op.copies; ++copy) op.inputs[copy * copy_size + i] = value;
  });
}

}  // namespace

void run(Queue& queue, const CriticInputs& op) {
  const std::size_t width = op.observation_size + op.action_size;
  queue.launch(critic_inputs_kernel, queue.grid_for(op.rows * width), op, width);
}

}  // namespace qflint::kernels::cuda
