#include "kernels/cuda/kernels.h"
#include "kernels/cuda/reduce.h"
#include "kernels/math/normalise.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void normalise_kernel(Normalise op) {
  for_each_index(static_cast<std::size_t>(op.rows) * op.columns, [&](std::size_t i) {
    op.output[i] = normalise(op.normalisation, static_cast<int>(i % op.columns), op.input[i]);
  });
}

/// A block takes a column. The second pass finds it in the cache.
__global__ void update_moments_kernel(UpdateMoments op) {
  const int column = block_index();
  const auto sum_of = [&](const auto& term) {
    double sum = 0;
    for (std::ptrdiff_t row = thread_index(); row < op.rows; row += thread_count()) {
      if (op.takes(row)) sum += term(op.values[row * op.columns + column]);
    }
    return block_reduce(sum, Sum());
  };
  const double count = sum_of([](double /*x*/) { return 1; });
  const double mean = sum_of([](double x) { return x; }) / count;
  const double squares = sum_of([&](double x) { return (x - mean) * (x - mean); });
  if (thread_index() == 0) take_batch(op, column, {count, mean, squares});
}

__global__ void merge_moments_kernel(MergeMoments op) {
  for_each_index(op.columns,
                 [&](std::size_t column) { merge_column(op, static_cast<int>(column)); });
}

}  // namespace

void run(Queue& queue, const Normalise& op) {
  queue.launch(normalise_kernel, queue.grid_for(static_cast<std::size_t>(op.rows) * op.columns),
               op);
}

void run(Queue& queue, const UpdateMoments& op) {
  queue.launch(update_moments_kernel, {.blocks = op.columns, .threads = block_size_for(op.rows)},
               op);
}

void run(Queue& queue, const MergeMoments& op) {
  queue.launch(merge_moments_kernel, queue.grid_for(op.columns), op);
}

}  // namespace qflint::kernels::cuda
