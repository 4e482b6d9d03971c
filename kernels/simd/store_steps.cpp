// Each environment's ring writes to its own cache line in each of the replay buffer's arrays, so
// with many rings the time goes on cache misses. Prefetching a few rings ahead lets them overlap.
#include "kernels/math/store_steps.h"

#include <hwy/base.h>
#include <hwy/cache_control.h>

#include "kernels/eigen/copy.h"
#include "kernels/eigen/kernels.h"
#include "kernels/simd/kernels.h"

namespace qflint::kernels::simd {
namespace {

/// Inlined by force: GCC sees no effect in a function that only prefetches, and drops the call.
HWY_INLINE void prefetch_ring(const StoreSteps& op, int ring) {
  const std::ptrdiff_t next = ring_slot(op.books, ring, op.books.rings[ring].head + 1);
  hwy::Prefetch(op.books.info + next);
  hwy::Prefetch(op.books.positions + next);
  hwy::Prefetch(op.observations + next * op.frame_bytes);
  hwy::Prefetch(op.actions + next * op.action_size);
  hwy::Prefetch(op.rewards + next * op.agents);
  hwy::Prefetch(op.terminated + next * op.agents);
}

/// `op` is passed by value, so the compiler knows that no store of a byte changes it.
[[gnu::flatten]] void store_lists(const StoreSteps op, int begin, int end) {
  constexpr int lead = 6;
  // A prefetch reads a ring's head, so it must stay among this thread's rings.
  const int end_ring = std::min(end * rings_in_a_list, op.steps.first_environment + op.steps.rows);
  for (int list = begin; list < end; ++list) {
    keep_books(op, list, [&](int row) {
      const int ring = op.steps.first_environment + row + lead;
      if (ring < end_ring) prefetch_ring(op, ring);
      write_step(op, row, true, eigen::CopyBytes());
    });
  }
}

}  // namespace

void run(const Cores& cores, const StoreSteps& op) {
  if (op.steps.rows == 1) return eigen::run(op);
  const int first = first_list(op.steps);
  const double cost = rings_in_a_list * (3000 + 8.0 * op.frame_bytes);
  cores.split_rows(lists_of(op.steps), cost, [&](std::ptrdiff_t begin, std::ptrdiff_t end) {
    store_lists(op, first + static_cast<int>(begin), first + static_cast<int>(end));
  });
}

}  // namespace qflint::kernels::simd
