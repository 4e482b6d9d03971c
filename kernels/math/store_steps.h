#pragma once

#include <cstddef>

#include "kernels/math/host_device.h"
#include "kernels/ops/store_steps.h"

namespace qflint::kernels {

/// The slot at `offset` in a ring. The offset wraps, by at most one ring length either way.
QFLINT_HOST_DEVICE int ring_slot(const ReplayBooks& books, int ring, std::int64_t offset) {
  const int size = books.ring_size;
  return ring * size + static_cast<int>(offset >= size ? offset - size
                                        : offset < 0   ? offset + size
                                                       : offset);
}

/// Writes one row's data, before its bookkeeping. Several threads may share each
/// copy(to, from, bytes), and only the `leader` writes the rewards and terminations.
template <class Copy>
QFLINT_HOST_DEVICE void write_step(const StoreSteps& op, std::ptrdiff_t row, bool leader,
                                   const Copy& copy) {
  const StepBatch& steps = op.steps;
  const int flags = steps.flags[row];
  if ((flags & StepFlag::skipped) != 0) return;
  const int ring = steps.first_environment + static_cast<int>(row);
  const int starts = flags & StepFlag::starts;
  const std::int64_t head = op.books.rings[ring].head + starts;
  const std::ptrdiff_t slot = ring_slot(op.books, ring, head);
  const std::ptrdiff_t next = ring_slot(op.books, ring, head + 1);

  const auto copy_row = [&](auto* to, std::ptrdiff_t at, const auto* from, int width) {
    if (width > 0) copy(to + at * width, from + row * width, width * sizeof(*from));
  };
  if (starts != 0) copy_row(op.observations, slot, steps.frames, op.frame_bytes);
  if ((flags & (StepFlag::starts | StepFlag::masked)) != 0) {
    copy_row(op.masks, slot, steps.masks, op.mask_size);
  }
  copy_row(op.observations, next, steps.next_frames, op.frame_bytes);
  copy_row(op.masks, next, steps.next_masks, op.mask_size);
  copy_row(op.actions, slot, steps.actions, op.action_size);
  for (int agent = 0; leader && agent < op.agents; ++agent) {
    const float reward = steps.rewards[row * op.agents + agent];
    const float clipped = reward < -1 ? -1 : reward > 1 ? 1 : reward;
    op.rewards[slot * op.agents + agent] = op.clip_rewards ? clipped : reward;
    op.terminated[slot * op.agents + agent] = steps.terminated[row * op.agents + agent];
  }
}

/// Does the bookkeeping of one list and its rings. It works on a copy of the list's counts.
class Bookkeeper {
 public:
  QFLINT_HOST_DEVICE Bookkeeper(const ReplayBooks& books, int list)
      : books_(books), first_slot_(books.first_slot_of(list)), list_(books.lists[list]) {}

  [[nodiscard]] QFLINT_HOST_DEVICE const SlotList& list() const { return list_; }

  QFLINT_HOST_DEVICE void take_step(int index, int flags) {
    if ((flags & StepFlag::skipped) != 0) return;
    Ring ring = books_.rings[index];
    if ((flags & StepFlag::starts) != 0) {
      end_episode(index, ring);
      add_frame(index, ring);
      ring.episode_start = ring.waiting = ring.newest;
    }
    add_frame(index, ring);
    if (books_.whole_episodes) {
      if (ring.newest - ring.episode_start >= books_.ring_size) list_.outgrown = 1;
    } else if (ring.newest - ring.waiting == books_.n_step) {
      admit_next(index, ring);
    }
    if ((flags & StepFlag::ended) != 0) end_episode(index, ring);
    books_.rings[index] = ring;
  }

 private:
  QFLINT_HOST_DEVICE void end_episode(int index, Ring& ring) {
    // Overwritten, as are all earlier steps.
    const std::int64_t lost = ring.newest - books_.ring_size;
    if (ring.waiting < lost) ring.waiting = lost;
    while (ring.waiting < ring.newest) admit_next(index, ring);
  }

  /// Evicts the oldest frame, and retires every transition whose frame stack includes it.
  QFLINT_HOST_DEVICE void add_frame(int index, Ring& ring) {
    ring.head = ring.head + 1 == books_.ring_size ? 0 : ring.head + 1;
    if (++ring.newest < books_.ring_size) return;
    for (int later = 0; later < books_.stack; ++later) {
      const int slot = ring_slot(books_, index, ring.head + later);
      if (books_.info[slot].ticket != 0 && books_.info[slot].age >= later) retire(slot);
    }
    if (books_.whole_episodes) books_.oldest[index] = ring_slot(books_, index, ring.head + 1);
  }

  QFLINT_HOST_DEVICE void admit_next(int index, Ring& ring) {
    const std::int64_t time = ring.waiting++;
    const std::int64_t ahead = ring.newest - time;
    const std::int64_t age = time - ring.episode_start;
    // An episode that is longer than the ring has lost its start before it ends.
    if (ahead + (age < books_.stack ? age : books_.stack - 1) >= books_.ring_size) return;

    const int slot = ring_slot(books_, index, ring.head - ahead);
    books_.info[slot] = {static_cast<std::uint32_t>(time & 0x7FFFFFFF) + 1,
                         static_cast<std::int32_t>(age < books_.ring_size ? age : books_.ring_size),
                         static_cast<std::int32_t>(ahead)};
    books_.positions[slot] = list_.size;
    books_.usable[first_slot_ + list_.size++] = slot;
    note_change(slot);
  }

  QFLINT_HOST_DEVICE void retire(int slot) {
    const int position = books_.positions[slot];
    const int last = books_.usable[first_slot_ + --list_.size];
    books_.usable[first_slot_ + position] = last;
    books_.positions[last] = position;
    books_.info[slot] = {0, 0, 1};
    note_change(slot);
  }

  QFLINT_HOST_DEVICE void note_change(int slot) {
    if (books_.changes == nullptr || books_.changed[slot] != 0) return;
    books_.changed[slot] = 1;
    books_.changes[first_slot_ + list_.changes++] = slot;
  }

  const ReplayBooks& books_;
  std::ptrdiff_t first_slot_;
  SlotList list_;
};

/// The lists that a batch's rings belong to.
QFLINT_HOST_DEVICE int first_list(const StepBatch& steps) {
  return steps.first_environment / rings_in_a_list;
}
QFLINT_HOST_DEVICE int lists_of(const StepBatch& steps) {
  return (steps.first_environment + steps.rows - 1) / rings_in_a_list + 1 - first_list(steps);
}

/// Does the bookkeeping for the rows that belong to one list, calling before(row) ahead of each.
template <class Before>
QFLINT_HOST_DEVICE void keep_books(const StoreSteps& op, int list, const Before& before) {
  const int first = list * rings_in_a_list - op.steps.first_environment;
  Bookkeeper keeper(op.books, list);
  for (int row = first < 0 ? 0 : first; row < first + rings_in_a_list && row < op.steps.rows;
       ++row) {
    before(row);
    keeper.take_step(op.steps.first_environment + row, op.steps.flags[row]);
  }
  op.books.lists[list] = keeper.list();
}

/// Empties a list's changes into the output, from `start` on.
QFLINT_HOST_DEVICE void take_list_changes(const TakeChanges& op, int list, int start) {
  const ReplayBooks& books = op.books;
  for (int i = 0; i < books.lists[list].changes; ++i) {
    const int slot = op.slots[start + i] = books.changes[books.first_slot_of(list) + i];
    if (op.tickets != nullptr) op.tickets[start + i] = books.info[slot].ticket;
    books.changed[slot] = 0;
  }
  books.lists[list].changes = 0;
}

}  // namespace qflint::kernels
