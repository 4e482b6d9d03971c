// A thread takes a row.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/rollout.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void extend_rollout_kernel(const __grid_constant__ ExtendRollout op) {
  const auto round = static_cast<int>(*op.rounds % op.rollout.steps);
  for_each_index(op.rollout.environments,
                 [&](std::size_t row) { extend_row(op, round, static_cast<int>(row)); });
}

__global__ void select_minibatch_kernel(const __grid_constant__ SelectMinibatch op) {
  const Shuffle shuffle = shuffle_of(op);
  for_each_index(op.rows, [&](std::size_t row) { select_row(op, shuffle, static_cast<int>(row)); });
}

}  // namespace

void run(Queue& queue, const ExtendRollout& op) {
  queue.launch(extend_rollout_kernel, queue.grid_for(op.rollout.environments), op);
}

void run(Queue& queue, const SelectMinibatch& op) {
  queue.launch(select_minibatch_kernel, queue.grid_for(op.rows), op);
}

}  // namespace qflint::kernels::cuda
