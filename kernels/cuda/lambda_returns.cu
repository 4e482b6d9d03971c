#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/lambda_returns.h"

namespace qflint::kernels::cuda {
namespace {

/// A thread takes an environment, so a warp reads neighbouring samples at each step backward in
/// time.
__global__ void lambda_returns_kernel(const __grid_constant__ LambdaReturns op) {
  for_each_index(op.rollout.environments,
                 [&](std::size_t i) { find_returns(op, static_cast<int>(i)); });
}

__global__ void best_values_kernel(BestValues op) {
  for_each_index(op.rows, [&](std::size_t row) { find_best_value(op, static_cast<int>(row)); });
}

}  // namespace

void run(Queue& queue, const LambdaReturns& op) {
  queue.launch(lambda_returns_kernel, queue.grid_for(op.rollout.environments), op);
}

void run(Queue& queue, const BestValues& op) {
  queue.launch(best_values_kernel, queue.grid_for(op.rows), op);
}

}  // namespace qflint::kernels::cuda
