// A gather's time goes on cache misses, one or more in each of the replay's arrays for every row.
// Asking for a few rows ahead of copying them lets the misses overlap.
#include <hwy/cache_control.h>

#include <algorithm>

#include "kernels/eigen/copy.h"
#include "kernels/eigen/kernels.h"
#include "kernels/simd/kernels.h"

namespace qflint::kernels::simd {
namespace {

/// Inlined by force: GCC sees no effect in a function that only prefetches, and drops the call.
HWY_INLINE void prefetch(const ReplayView& replay, std::ptrdiff_t slot) {
  hwy::Prefetch(replay.info + slot);
  hwy::Prefetch(replay.actions + slot * replay.action_size);
  hwy::Prefetch(replay.rewards + slot * replay.agents);
  hwy::Prefetch(replay.terminated + slot * replay.agents);
  // This frame and the next. Past a kilobyte, the processor's own prefetcher has caught on.
  const std::byte* frame = replay.observations + slot * replay.frame_bytes;
  const int bytes = std::min(2 * replay.frame_bytes, 1024);
  for (int offset = 0; offset < bytes; offset += 64) hwy::Prefetch(frame + offset);
  hwy::Prefetch(frame + bytes - 1);
}

/// All that an epoch of a rollout needs, where frames are not stacked.
void gather_frames(const Gather op, int first, int end) {
  const ReplayView& replay = op.selection.replay;
  const std::ptrdiff_t bytes = replay.frame_bytes;
  const std::ptrdiff_t words = replay.action_size;
  for (int row = first; row < end; ++row) {
    const int slot = op.selection.slots[row];
    eigen::CopyBytes()(op.observations + row * bytes, replay.observations + slot * bytes, bytes);
    eigen::CopyBytes()(op.actions + row * words, replay.actions + slot * words,
                       words * sizeof(*op.actions));
  }
}

}  // namespace

void run(const Cores& cores, const Gather& op) {
  constexpr int lead = 4;  // 8 or more measured slower.
  const Selection& selection = op.selection;
  const int tasks = cores.tasks_for(4.0 * selection.rows * op.stack * selection.replay.frame_bytes);
  const int share = (selection.rows - 1) / tasks + 1;
  cores.pool.run(tasks, [&](int task, int /*thread*/) {
    const int end = std::min((task + 1) * share, selection.rows);
    const int first = task * share;
    if (op.next_observations == nullptr && op.stack == 1 &&
        selection.relabelling.strategy == Hindsight::none) {
      return gather_frames(op, first, end);
    }
    for (int row = first - lead; row < end; ++row) {
      if (row + lead < end) prefetch(selection.replay, selection.slots[row + lead]);
      if (row >= first) eigen::gather_row(op, row);
    }
  });
}

}  // namespace qflint::kernels::simd
