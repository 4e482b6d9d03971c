#include "kernels/cuda/count_draw.h"
#include "kernels/cuda/kernels.h"

namespace qflint::kernels::cuda {
namespace {

/// A thread takes an environment.
__global__ void epsilon_greedy_kernel(const __grid_constant__ EpsilonGreedy op,
                                      Rendezvous rendezvous) {
  const ExplorationDraw draw(op.exploring);
  for_each_index(op.rows, [&](std::size_t i) {
    const auto row = static_cast<int>(i);
    choose_action(op, draw.rates.epsilon, row, draw.bits(row));
  });
  count_draw(op.exploring, draw, rendezvous);
}

/// A thread takes one dimension of a continuous action.
__global__ void noisy_actions_kernel(const __grid_constant__ NoisyActions op,
                                     Rendezvous rendezvous) {
  const ExplorationDraw draw(op.exploring);
  for_each_element(op.rows, op.size,
                   [&](int row, int column) { choose_value(op, draw, row, column); });
  count_draw(op.exploring, draw, rendezvous);
}

}  // namespace

void run(Queue& queue, const EpsilonGreedy& op) {
  queue.launch(epsilon_greedy_kernel, queue.grid_for(op.rows), op, queue.rendezvous(0, 1));
}

void run(Queue& queue, const NoisyActions& op) {
  queue.launch(noisy_actions_kernel, queue.grid_for(static_cast<std::size_t>(op.rows) * op.size),
               op, queue.rendezvous(0, 1));
}

}  // namespace qflint::kernels::cuda
