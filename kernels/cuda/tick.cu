#include "kernels/cuda/kernels.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void tick_kernel(Tick op) { ++*op.counter; }

}  // namespace

void run(Queue& queue, const Tick& op) { queue.launch(tick_kernel, {.threads = 1}, op); }

}  // namespace qflint::kernels::cuda
