#include "replay/store.h"

#include <algorithm>
#include <limits>

namespace qflint {
namespace {

/// Room for a step of every environment, or 64 steps of one, in at most about 4 MB.
Journal make_journal(kernels::Device& device, const StoreShape& shape) {
  constexpr std::size_t writes_per_step = 12;
  const std::size_t step_bytes = Store::slot_bytes(shape) + 32;
  const std::size_t steps =
      std::clamp<std::size_t>(4'000'000 / step_bytes, 2, std::max(64, 2 * shape.rings));
  return {device, steps * writes_per_step, steps * step_bytes + Store::journal_spare_bytes};
}

}  // namespace

Store::Store(kernels::Device& device, const StoreShape& shape)
    : device_(device),
      shape_(shape),
      rings_(shape.rings),
      books_(shape.slots()),
      observations_(device, shape.slots() * shape.frame_bytes),
      actions_(device, shape.slots() * shape.action_size),
      rewards_(device, shape.slots() * shape.agents),
      terminated_(device, shape.slots() * shape.agents),
      masks_(device, shape.slots() * shape.mask_size),
      info_(device, shape.slots()),
      oldest_(device, shape.rings),
      device_usable_(device, shape.slots()),
      device_usable_count_(device, 1),
      journal_(make_journal(device, shape)) {
  usable_.reserve(shape.slots());
  changes_.reserve(shape.slots());
  for (int ring = 0; ring < shape.rings; ++ring) write_oldest(ring);
}

std::size_t Store::slot_bytes(const StoreShape& shape) {
  const std::size_t books =
      sizeof(kernels::SlotInfo) + sizeof(SlotBooks) + 3 * sizeof(std::int32_t);
  return shape.frame_bytes + shape.action_size * sizeof(std::uint32_t) +
         shape.agents * (sizeof(float) + 1) + shape.mask_size + books;
}

void Store::begin_episode(int ring, Frame first) {
  end_episode(ring);
  write_frame(ring, first);
  rings_[ring].episode_start = rings_[ring].waiting = rings_[ring].newest;
}

void Store::add(int ring, const Outcome& outcome, Frame next) {
  Ring& state = rings_[ring];
  const std::ptrdiff_t slot = slot_at(ring, state.newest);
  journal_.write(actions_.data() + slot * shape_.action_size, outcome.action);
  journal_.write(rewards_.data() + slot * shape_.agents, outcome.rewards);
  journal_.write(terminated_.data() + slot * shape_.agents, outcome.terminated);
  write_frame(ring, next);
  outgrown_ |= shape_.whole_episodes && state.newest - state.episode_start >= shape_.ring_size;
  if (!shape_.whole_episodes && state.newest - state.waiting == shape_.n_step) {
    admit(ring, state.waiting++, shape_.n_step);
  }
}

void Store::end_episode(int ring) {
  Ring& state = rings_[ring];
  state.waiting =
      std::max(state.waiting, state.newest - shape_.ring_size);  // Earlier ones are lost.
  for (; state.waiting < state.newest; ++state.waiting) {
    admit(ring, state.waiting, state.newest - state.waiting);
  }
}

void Store::flush() {
  if (size() != flushed_size_) journal_.write(device_usable_count_.data(), size());
  flushed_size_ = size();
  journal_.flush();
}

void Store::forget_changes() {
  for (const int slot : changes_) books_[slot].changed = false;
  changes_.clear();
}

kernels::ReplayView Store::view() const {
  return {.ring_size = shape_.ring_size,
          .frame_bytes = shape_.frame_bytes,
          .action_size = shape_.action_size,
          .agents = shape_.agents,
          .mask_size = shape_.mask_size,
          .observations = observations_.data(),
          .actions = actions_.data(),
          .rewards = rewards_.data(),
          .terminated = terminated_.data(),
          .masks = masks_.data(),
          .info = info_.data(),
          .oldest = oldest_.data()};
}

int Store::slot_at(int ring, std::int64_t time) const {
  return ring * shape_.ring_size + static_cast<int>(time % shape_.ring_size);
}

void Store::write_frame(int ring, Frame frame) {
  const std::int64_t time = ++rings_[ring].newest;
  const std::ptrdiff_t slot = slot_at(ring, time);
  if (time >= shape_.ring_size) {
    // The oldest frame goes, and with it every transition whose stack reaches back to it.
    for (int later = 0; later < shape_.stack; ++later) {
      const int other = slot_at(ring, time + later);
      if (is_usable(other) && books_[other].history >= later) retire(other);
    }
    if (shape_.whole_episodes) write_oldest(ring);
  }
  journal_.write(observations_.data() + slot * shape_.frame_bytes, frame.bytes);
  journal_.write(masks_.data() + slot * shape_.mask_size, frame.mask);
}

void Store::admit(int ring, std::int64_t time, std::int64_t ahead) {
  const std::int64_t age = time - rings_[ring].episode_start;
  const std::int64_t history = std::min<std::int64_t>(age, shape_.stack - 1);
  // An episode that is longer than the ring has lost its start before it ends.
  if (time - history <= rings_[ring].newest - shape_.ring_size) return;

  const int slot = slot_at(ring, time);
  last_ticket_ = last_ticket_ % std::numeric_limits<std::uint32_t>::max() + 1;
  journal_.write(
      info_.data() + slot,
      {last_ticket_, static_cast<std::int32_t>(std::min<std::int64_t>(age, shape_.ring_size)),
       static_cast<std::int32_t>(ahead)});
  books_[slot].history = static_cast<std::uint8_t>(history);
  books_[slot].position = size();
  journal_.write(device_usable_.data() + size(), slot);
  usable_.push_back(slot);
  note_change(slot);
}

/// The last usable slot takes the retired one's place in the list, which so stays dense.
void Store::retire(int slot) {
  const int position = books_[slot].position;
  const int last = usable_.back();
  usable_[position] = last;
  books_[last].position = position;
  journal_.write(device_usable_.data() + position, last);
  usable_.pop_back();
  books_[slot].position = -1;
  journal_.write(info_.data() + slot, {.ticket = 0, .age = 0, .ahead = 1});
  note_change(slot);
}

void Store::write_oldest(int ring) {
  const std::int64_t time = std::max<std::int64_t>(rings_[ring].newest + 1 - shape_.ring_size, 0);
  journal_.write(oldest_.data() + ring, slot_at(ring, time));
}

void Store::note_change(int slot) {
  if (!books_[slot].changed) changes_.push_back(slot);
  books_[slot].changed = true;
}

}  // namespace qflint
