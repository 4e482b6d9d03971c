// A thread takes a row.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/munchausen.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void munchausen_kernel(Munchausen op) {
  for_each_index(op.rows, [&](std::size_t row) { munchausen_row(op, static_cast<int>(row)); });
}

}  // namespace

void run(Queue& queue, const Munchausen& op) {
  queue.launch(munchausen_kernel, queue.grid_for(op.rows), op);
}

}  // namespace qflint::kernels::cuda
