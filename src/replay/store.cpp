#include "replay/store.h"

#include <algorithm>
#include <utility>

#include "core/space.h"
#include "kernels/math/round.h"

namespace qflint {

using kernels::Ring;

StoreShape StoreShape::of(const ObservationSpace& observations, const ActionSpace& actions,
                          const Frames& frames, int rings, int ring_size, bool may_be_compact) {
  // An image that is resized or converted to greyscale has fractional values.
  const FrameSettings& settings = frames.parts()[0].settings;
  const bool compact =
      observations.compact && may_be_compact && !settings.grey && settings.resize.empty();
  return {.rings = rings,
          .ring_size = ring_size,
          .frame_bytes = compact ? frames.frame().size() : static_cast<int>(frames.frame().bytes()),
          .action_size = actions.continuous() ? static_cast<int>(actions.low.size()) : 1,
          .agents = agent_count(actions),
          .mask_size = actions.masked ? qflint::mask_size(actions) : 0,
          .stack = frames.stack(),
          .n_step = 1,
          .whole_episodes = false,
          .compact = compact,
          .clip_rewards = false,
          .notes_changes = false};
}

Store::Store(kernels::Device& device, const StoreShape& shape)
    : device_(device),
      shape_(shape),
      observations_(device, shape.slots() * shape.frame_bytes),
      actions_(device, shape.slots() * shape.action_size),
      rewards_(device, shape.slots() * shape.agents),
      terminated_(device, shape.slots() * shape.agents),
      masks_(device, shape.slots() * shape.mask_size),
      info_(device, shape.slots()),
      usable_(device, shape.slots()),
      positions_(device, shape.slots()),
      changes_(device, shape.notes_changes ? shape.slots() : 0),
      changed_(device, changes_.size()),
      rings_(device, shape.rings),
      oldest_(device, shape.rings),
      lists_(device, kernels::divide_up(shape.rings, kernels::rings_in_a_list)),
      lists_on_host_(lists_.size()) {
  put_rings(std::vector(shape.rings, Ring{-1, 0, 0, 0}));
}

std::size_t Store::slot_bytes(const StoreShape& shape) {
  const std::size_t books = sizeof(kernels::SlotInfo) + 2 * sizeof(std::int32_t) +
                            (shape.notes_changes ? sizeof(std::int32_t) + 1 : 0);
  return shape.frame_bytes + shape.action_size * sizeof(std::uint32_t) +
         shape.agents * (sizeof(float) + 1) + shape.mask_size + books;
}

void Store::add(const kernels::StepBatch& steps) {
  device_.run(kernels::StoreSteps{steps, books(), shape_.frame_bytes, shape_.action_size,
                                  shape_.agents, shape_.mask_size, observations_.data(),
                                  actions_.data(), rewards_.data(), terminated_.data(),
                                  masks_.data(), shape_.clip_rewards});
}

void Store::count_slots() {
  if (lists_.size() > 1)
    device_.run(kernels::CountSlots{lists_.data(), static_cast<int>(lists_.size())});
}

Store::Totals Store::totals() {
  lists_.download(lists_on_host_);
  Totals totals;
  for (const kernels::SlotList& list : lists_on_host_) {
    totals.size += list.size;
    totals.outgrown |= list.outgrown != 0;
  }
  return totals;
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

kernels::ReplayBooks Store::books() const {
  return {.ring_count = shape_.rings,
          .ring_size = shape_.ring_size,
          .stack = shape_.stack,
          .n_step = shape_.n_step,
          .whole_episodes = shape_.whole_episodes,
          .rings = rings_.data(),
          .oldest = oldest_.data(),
          .lists = lists_.data(),
          .info = info_.data(),
          .usable = usable_.data(),
          .positions = positions_.data(),
          .changes = changes_.data(),
          .changed = changed_.data()};
}

void Store::clear() {
  if (std::ranges::all_of(rings_.to_vector(), [](const Ring& ring) { return ring.newest < 0; }))
    return;
  info_.clear();
  changed_.clear();
  lists_.clear();
  put_rings(std::vector(shape_.rings, Ring{-1, 0, 0, 0}));
}

void Store::copy_ring(const Store& smaller) {
  const auto copy = [&](auto... members) {
    ((this->*members).upload((smaller.*members).to_vector()), ...);
  };
  copy(&Store::observations_, &Store::actions_, &Store::rewards_, &Store::terminated_,
       &Store::masks_, &Store::info_, &Store::usable_, &Store::positions_, &Store::lists_);
  put_rings(smaller.rings_.to_vector());
}

/// Uploads the rings, after deriving each one's head and oldest slot from its `newest` time.
void Store::put_rings(std::vector<Ring> rings) {
  const int size = shape_.ring_size;
  std::vector<std::int32_t> oldest;
  for (Ring& ring : rings) {
    ring.head = (ring.newest + size) % size;
    const std::int64_t time = std::max<std::int64_t>(ring.newest + 1 - size, 0);
    oldest.push_back(static_cast<int>(std::ssize(oldest) * size + time % size));
  }
  rings_.upload(rings);
  oldest_.upload(oldest);
}

}  // namespace qflint
