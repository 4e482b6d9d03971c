#include <algorithm>

#include "kernels/cuda/copy.h"
#include "kernels/cuda/kernels.h"
#include "kernels/math/window.h"

namespace qflint::kernels::cuda {
namespace {

/// Copies the frame `offset` steps into the window, with the hindsight goal in place of its own.
__device__ void copy_frame(const Selection& selection, const Window& window, int offset,
                           std::byte* destination) {
  const std::byte* frame = frame_at(selection.replay, window, offset);
  const std::size_t bytes = selection.replay.frame_bytes;
  if (frame == nullptr || window.goal == nullptr) return block_copy(destination, frame, bytes);

  const std::size_t goal_begin = selection.relabelling.desired * sizeof(float);
  const std::size_t goal_end = goal_begin + selection.relabelling.size * sizeof(float);
  block_copy(destination, frame, goal_begin);
  block_copy(destination + goal_begin, window.goal, goal_end - goal_begin);
  block_copy(destination + goal_end, frame + goal_end, bytes - goal_end);
}

/// The grid's x is the row. Its y shares out the row's frames, and y = 0 writes everything else.
__global__ void gather_kernel(const __grid_constant__ Gather op) {
  const ReplayView& replay = op.selection.replay;
  const std::ptrdiff_t row = block_index();
  const bool whole = op.next_observations != nullptr;
  if (thread_index() == 0) {
    shared<Window>() = whole && blockIdx.y == 0 ? settle_window(op, block_index())
                                                : open_window(op.selection, block_index());
  }
  __syncthreads();
  const Window window = shared<Window>();

  for (unsigned frame = blockIdx.y; frame < 2U * op.stack; frame += gridDim.y) {
    const bool next = frame % 2 != 0;
    if (next && !whole) continue;
    const int place = static_cast<int>(frame / 2);
    std::byte* batch = next ? op.next_observations : op.observations;
    copy_frame(op.selection, window, (next ? window.length : 0) - (op.stack - 1) + place,
               batch + (row * op.stack + place) * replay.frame_bytes);
  }

  if (blockIdx.y != 0) return;
  block_copy(op.actions + row * replay.action_size,
             replay.actions + std::ptrdiff_t{window.slot} * replay.action_size,
             replay.action_size * sizeof(std::uint32_t));
  if (!whole) return;
  block_copy(op.next_masks + row * replay.mask_size,
             replay.masks + slot_at(replay, window, window.length) * replay.mask_size,
             replay.mask_size);
  if (op.masks == nullptr) return;
  block_copy(op.masks + row * replay.mask_size,
             replay.masks + std::ptrdiff_t{window.slot} * replay.mask_size, replay.mask_size);
}

/// A block takes a row.
__global__ void gather_goals_kernel(const __grid_constant__ GatherGoals op) {
  const Selection& selection = op.selection;
  const Window window = open_window(selection, block_index());
  const int size = selection.relabelling.size;
  const int floats = (selection.n_step + 1) * size;
  const std::ptrdiff_t start = std::ptrdiff_t{block_index()} * floats;
  for (int i = thread_index(); i < floats; i += thread_count()) {
    const GoalPair pair = goal_pair(selection, window, i / size);
    op.achieved[start + i] = pair.achieved[i % size];
    op.desired[start + i] = pair.desired[i % size];
  }
}

}  // namespace

void run(Queue& queue, const Gather& op) {
  const Selection& selection = op.selection;
  // Hindsight relabelling can shorten a window, which only the block that calls settle_window
  // knows.
  const bool relabelled = selection.relabelling.strategy != Hindsight::none;
  const int blocks_per_row = relabelled ? 1 : std::min(2 * op.stack, 64);
  const int warps = std::min(divide_up(selection.replay.frame_bytes, 16 * warp_size), 16);
  queue.launch(gather_kernel,
               {.blocks = dim3(selection.rows, blocks_per_row), .threads = warps * warp_size}, op);
}

void run(Queue& queue, const GatherGoals& op) {
  queue.launch(gather_goals_kernel, {.blocks = op.selection.rows, .threads = 2 * warp_size}, op);
}

}  // namespace qflint::kernels::cuda
