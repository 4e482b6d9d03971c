#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/saturation_penalty.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void saturation_penalty_kernel(SaturationPenalty op, std::size_t count) {
  for_each_index(count, [&](std::size_t i) {
    penalise_saturation(op, static_cast<int>(i) / op.size, static_cast<int>(i) % op.size);
  });
}

}  // namespace

void run(Queue& queue, const SaturationPenalty& op) {
  const std::size_t count = static_cast<std::size_t>(op.rows) * op.size;
  queue.launch(saturation_penalty_kernel, queue.grid_for(count), op, count);
}

}  // namespace qflint::kernels::cuda
