#include <algorithm>
#include <cstring>

#include "kernels/eigen/copy.h"
#include "kernels/eigen/kernels.h"
#include "kernels/math/window.h"

namespace qflint::kernels::eigen {
namespace {

/// Copies the stack of frames that ends `last` steps into the window.
void copy_stack(const Gather& op, const Window& window, int last, std::byte* destination) {
  const ReplayView& replay = op.selection.replay;
  const Relabelling& relabelling = op.selection.relabelling;
  for (int offset = last - op.stack + 1; offset <= last; ++offset) {
    if (const std::byte* frame = frame_at(replay, window, offset)) {
      CopyBytes()(destination, frame, replay.frame_bytes);
      if (window.goal != nullptr) {
        std::memcpy(destination + relabelling.desired * sizeof(float), window.goal,
                    relabelling.size * sizeof(float));
      }
    } else {
      std::memset(destination, 0, replay.frame_bytes);
    }
    destination += replay.frame_bytes;
  }
}

}  // namespace

void gather_row(const Gather& op, int row) {
  const ReplayView& replay = op.selection.replay;
  const bool whole = op.next_observations != nullptr;
  const Window window = whole ? settle_window(op, row) : open_window(op.selection, row);
  const std::ptrdiff_t start = std::ptrdiff_t{row} * op.stack * replay.frame_bytes;
  copy_stack(op, window, 0, op.observations + start);
  CopyBytes()(op.actions + std::ptrdiff_t{row} * replay.action_size,
              replay.actions + std::ptrdiff_t{window.slot} * replay.action_size,
              replay.action_size * sizeof(*op.actions));
  if (!whole) return;
  copy_stack(op, window, window.length, op.next_observations + start);
  std::copy_n(replay.masks + slot_at(replay, window, window.length) * replay.mask_size,
              replay.mask_size, op.next_masks + std::ptrdiff_t{row} * replay.mask_size);
  if (op.masks == nullptr) return;
  std::copy_n(replay.masks + std::ptrdiff_t{window.slot} * replay.mask_size, replay.mask_size,
              op.masks + std::ptrdiff_t{row} * replay.mask_size);
}

void run(const Gather& op) {
  for (int row = 0; row < op.selection.rows; ++row) gather_row(op, row);
}

void run(const GatherGoals& op) {
  const Selection& selection = op.selection;
  const int size = selection.relabelling.size;
  std::ptrdiff_t start = 0;
  for (int row = 0; row < selection.rows; ++row) {
    const Window window = open_window(selection, row);
    for (int k = 0; k <= selection.n_step; ++k, start += size) {
      const GoalPair pair = goal_pair(selection, window, k);
      std::copy_n(pair.achieved, size, op.achieved + start);
      std::copy_n(pair.desired, size, op.desired + start);
    }
  }
}

}  // namespace qflint::kernels::eigen
