#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"
#include "kernels/math/schedule.h"

namespace qflint::kernels::cuda {
namespace {

template <class Op>
__global__ void follow_kernel(Op op) {
  follow(op);
}

}  // namespace

void run(Queue& queue, const FollowSchedule& op) {
  queue.launch(follow_kernel<FollowSchedule>, {.threads = 1}, op);
}

void run(Queue& queue, const TargetClock& op) {
  queue.launch(follow_kernel<TargetClock>, {.threads = 1}, op);
}

}  // namespace qflint::kernels::cuda
