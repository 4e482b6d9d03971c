// A warp takes a row. For a distributional head a thread takes one atom of a row instead, and
// neighbouring threads take neighbouring atoms.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/reduce.h"

namespace qflint::kernels::cuda {
namespace {

/// Writes shift + values - their mean, and returns their sum. They lie `atoms` apart.
__device__ float centre(const float* values, int actions, int atoms, float shift, float* centred) {
  const bool warp = atoms == 1;
  const int first = warp ? lane_index() : 0;
  const int step = warp ? warp_size : atoms;
  float sum = 0;
  for (int i = first; i < actions * atoms; i += step) sum += values[i];
  if (warp) sum = warp_reduce(sum, Sum());
  const float mean = sum / static_cast<float>(actions);
  for (int i = first; i < actions * atoms; i += step) centred[i] = shift + (values[i] - mean);
  return sum;
}

/// Calls visit(offset in the streams, offset in q) for each atom of each row.
template <class Op, class Visit>
__device__ void for_each_head(const Op& op, Visit visit) {
  const auto at = [&](std::ptrdiff_t row, int atom) {
    visit(row * (1 + op.actions) * op.atoms + atom, row * op.actions * op.atoms + atom);
  };
  if (op.atoms > 1) return for_each_element(op.rows, op.atoms, at);
  for_each_warp_row(op.rows, [&](std::ptrdiff_t row) { at(row, 0); });
}

__global__ void dueling_forward_kernel(DuelingForward op) {
  for_each_head(op, [&](std::ptrdiff_t value, std::ptrdiff_t q) {
    centre(op.streams + value + op.atoms, op.actions, op.atoms, op.streams[value], op.q + q);
  });
}

__global__ void dueling_backward_kernel(DuelingBackward op) {
  for_each_head(op, [&](std::ptrdiff_t value, std::ptrdiff_t q) {
    float* grad = op.streams_grad + value;
    const float sum = centre(op.q_grad + q, op.actions, op.atoms, 0, grad + op.atoms);
    if (op.atoms > 1 || lane_index() == 0) *grad = sum;
  });
}

Grid grid_for_heads(const Queue& queue, std::size_t rows, int atoms) {
  return atoms > 1 ? queue.grid_for(rows * atoms) : queue.grid_for_warps(rows);
}

}  // namespace

void run(Queue& queue, const DuelingForward& op) {
  queue.launch(dueling_forward_kernel, grid_for_heads(queue, op.rows, op.atoms), op);
}

void run(Queue& queue, const DuelingBackward& op) {
  queue.launch(dueling_backward_kernel, grid_for_heads(queue, op.rows, op.atoms), op);
}

}  // namespace qflint::kernels::cuda
