// A thread takes a row, a window or a value.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/sequences.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void select_sequences_kernel(const __grid_constant__ SelectSequences op) {
  const Shuffle shuffle = shuffle_of(op);
  for_each_index(op.minibatch.rows,
                 [&](std::size_t row) { select_step(op, shuffle, static_cast<int>(row)); });
}

__global__ void select_windows_kernel(const __grid_constant__ SelectWindows op, int windows) {
  for_each_index(windows, [&](std::size_t index) { select_window(op, static_cast<int>(index)); });
}

__global__ void window_errors_kernel(WindowErrors op) {
  for_each_index(op.count, [&](std::size_t window) {
    op.errors[window] = window_error(op, static_cast<int>(window));
  });
}

__global__ void weigh_rows_kernel(WeighRows op) {
  for_each_element(op.rows, op.columns, [&](int row, int column) {
    op.values.row(row)[column] *= op.weights[std::ptrdiff_t{row} * op.stride];
  });
}

}  // namespace

void run(Queue& queue, const SelectSequences& op) {
  queue.launch(select_sequences_kernel, queue.grid_for(op.minibatch.rows), op);
}

void run(Queue& queue, const SelectWindows& op) {
  const int windows = op.count * op.members;
  queue.launch(select_windows_kernel, queue.grid_for(windows), op, windows);
}

void run(Queue& queue, const WindowErrors& op) {
  queue.launch(window_errors_kernel, queue.grid_for(op.count), op);
}

void run(Queue& queue, const WeighRows& op) {
  queue.launch(weigh_rows_kernel, queue.grid_for(static_cast<std::size_t>(op.rows) * op.columns),
               op);
}

}  // namespace qflint::kernels::cuda
