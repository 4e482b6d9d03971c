#pragma once

#include "kernels/cuda/reduce.h"
#include "kernels/math/explore.h"

namespace qflint::kernels::cuda {

/// Advances the counter of exploration draws. The last block to arrive does it, since by then every
/// thread has read the counter.
__device__ inline void count_draw(const Exploring& exploring, const ExplorationDraw& draw,
                                  Rendezvous rendezvous) {
  if (arrives_last(rendezvous.arrivals, block_count()) && thread_index() == 0) {
    *exploring.draws = draw.next_draw();
  }
}

}  // namespace qflint::kernels::cuda
