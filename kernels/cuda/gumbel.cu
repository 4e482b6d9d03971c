// A thread takes a row, which has only as many values as one agent has actions.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/gumbel.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void gumbel_sample_kernel(const __grid_constant__ GumbelSample op) {
  for_each_index(op.agent.rows,
                 [&](std::size_t row) { gumbel_sample_row(op, static_cast<int>(row)); });
}

__global__ void gumbel_backward_kernel(const __grid_constant__ GumbelBackward op) {
  for_each_index(op.rows, [&](std::size_t row) { gumbel_backward_row(op, static_cast<int>(row)); });
}

__global__ void gumbel_choice_kernel(const __grid_constant__ GumbelChoice op) {
  const ExplorationDraw draw(op.exploring);
  for_each_index(op.agent.rows,
                 [&](std::size_t row) { gumbel_choice_row(op, draw, static_cast<int>(row)); });
}

__global__ void one_hot_kernel(const __grid_constant__ OneHot op) {
  for_each_element(op.rows, op.count, [&](int row, int action) { one_hot_value(op, row, action); });
}

}  // namespace

void run(Queue& queue, const GumbelSample& op) {
  queue.launch(gumbel_sample_kernel, queue.grid_for(op.agent.rows), op);
}

void run(Queue& queue, const GumbelBackward& op) {
  queue.launch(gumbel_backward_kernel, queue.grid_for(op.rows), op);
}

void run(Queue& queue, const GumbelChoice& op) {
  queue.launch(gumbel_choice_kernel, queue.grid_for(op.agent.rows), op);
}

void run(Queue& queue, const OneHot& op) {
  queue.launch(one_hot_kernel, queue.grid_for(static_cast<std::size_t>(op.rows) * op.count), op);
}

}  // namespace qflint::kernels::cuda
