#pragma once

#include "kernels/cuda/threads.h"
#include "kernels/ops/tick.h"

namespace qflint::kernels::cuda {

/// Runs a Tick that is fused into the start of a kernel of one block. A null counter means none.
__device__ inline void tick_first(Tick tick) {
  if (tick.counter == nullptr) return;
  if (thread_index() == 0) ++*tick.counter;
  __syncthreads();
}

}  // namespace qflint::kernels::cuda
