// A gather's time goes on cache misses: for every row, one or more in each of the replay buffer's
// arrays. Prefetching a few rows ahead of the copy lets the misses overlap.
#include <hwy/cache_control.h>

#include <algorithm>

#include "kernels/eigen/copy.h"
#include "kernels/eigen/kernels.h"
#include "kernels/simd/kernels.h"

namespace qflint::kernels::simd {
namespace {

/// Prefetches this frame and the next, up to a kilobyte, after which the hardware prefetcher takes
/// over. It is inlined by force: GCC sees no effect in a function that only prefetches, and drops
/// the call.
HWY_INLINE void prefetch_frames(const ReplayView& replay, std::ptrdiff_t slot) {
  const std::byte* frame = replay.observations + slot * replay.frame_bytes;
  const int bytes = std::min(2 * replay.frame_bytes, 1024);
  for (int offset = 0; offset < bytes; offset += 64) hwy::Prefetch(frame + offset);
  hwy::Prefetch(frame + bytes - 1);
}

HWY_INLINE void prefetch(const ReplayView& replay, std::ptrdiff_t slot) {
  hwy::Prefetch(replay.info + slot);
  hwy::Prefetch(replay.actions + slot * replay.action_size);
  hwy::Prefetch(replay.rewards + slot * replay.agents);
  hwy::Prefetch(replay.terminated + slot * replay.agents);
  prefetch_frames(replay, slot);
}

/// Copies only observations and actions, which is all that a rollout's minibatch needs if frames
/// are not stacked.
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

/// The most common batch: one-step transitions of one agent, with no frame stacking, action masks
/// or hindsight relabelling.
bool is_of_single_steps(const Gather& op) {
  const Selection& selection = op.selection;
  return selection.n_step == 1 && selection.spans == nullptr && selection.replay.agents == 1 &&
         selection.replay.mask_size == 0 && op.presence == nullptr;
}

/// The loops are short, so that the processor has many rows' misses in flight by itself.
void gather_single_steps(const Gather op, int first, int end) {
  const ReplayView& replay = op.selection.replay;
  const std::ptrdiff_t bytes = replay.frame_bytes;
  for (int row = first; row < end; ++row) {
    const int slot = op.selection.slots[row];
    op.returns[row] = replay.rewards[slot];
    op.discounts[row] = op.gamma * static_cast<float>(replay.terminated[slot] == 0);
    op.tickets[row] = replay.info[slot].ticket;
    prefetch_frames(replay, slot);
    hwy::Prefetch(replay.actions + std::ptrdiff_t{slot} * replay.action_size);
  }
  gather_frames(op, first, end);
  for (int row = first; row < end; ++row) {
    const int after = op.selection.slots[row] + 1;
    const int next = after % replay.ring_size == 0 ? after - replay.ring_size : after;
    eigen::CopyBytes()(op.next_observations + row * bytes, replay.observations + next * bytes,
                       bytes);
  }
}

}  // namespace

void run(const Cores& cores, const Gather& op) {
  constexpr int lead = 4;  // 8 or more measured slower.
  const Selection& selection = op.selection;
  const int tasks =
      cores.tasks_for(selection.rows * (1000 + 4.0 * op.stack * selection.replay.frame_bytes));
  const int share = (selection.rows - 1) / tasks + 1;
  cores.pool.run(tasks, [&](int task, int /*thread*/) {
    const int end = std::min((task + 1) * share, selection.rows);
    const int first = task * share;
    if (op.stack == 1 && selection.relabelling.strategy == Hindsight::none) {
      if (op.next_observations == nullptr) return gather_frames(op, first, end);
      if (is_of_single_steps(op)) return gather_single_steps(op, first, end);
    }
    for (int row = first - lead; row < end; ++row) {
      if (row + lead < end) prefetch(selection.replay, selection.slots[row + lead]);
      if (row >= first) eigen::gather_row(op, row);
    }
  });
}

}  // namespace qflint::kernels::simd
