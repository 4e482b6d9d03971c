#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/adam.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void update_target_kernel(UpdateTarget op) {
  const float tau = op.rate();
  if (tau == 0) return;
  for_each_index(op.size,
                 [&](std::size_t i) { op.target[i] = blend(op.target[i], op.online[i], tau); });
}

}  // namespace

void run(Queue& queue, const UpdateTarget& op) {
  queue.launch(update_target_kernel, queue.grid_for(op.size), op);
}

}  // namespace qflint::kernels::cuda
