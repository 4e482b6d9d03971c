#include "agents/transition_queue.h"

#include <algorithm>

#include "core/require.h"
#include "core/space.h"
#include "core/text.h"

namespace qflint {
namespace {

constexpr double max_queue_bytes = 4e9;

template <class T>
std::span<const T> copy_into(std::span<T> room, std::span<const T> values) {
  std::ranges::copy(values, room.begin());
  return room.first(values.size());
}

}  // namespace

TransitionQueue::TransitionQueue(std::size_t capacity, ObservationSpace observations,
                                 std::size_t text_bytes, const ActionSpace& actions)
    : observations_(std::move(observations)) {
  const std::size_t observation_bytes = most_bytes(observations_, text_bytes);
  const double bytes =
      capacity * (2.0 * (observation_bytes + actions.count) + 4.0 * actions.low.size());
  require(bytes <= max_queue_bytes, "a queue of {} transitions needs {}, and the limit is {}",
          capacity, format_bytes(bytes), format_bytes(max_queue_bytes));
  const ObservationCopy observation(observations_, text_bytes, actions.count);
  slots_.assign(capacity,
                {observation, observation, actions.low, std::vector<float>(agent_count(actions)),
                 std::vector<std::uint8_t>(agent_count(actions))});
}

bool TransitionQueue::push(const Transition& transition) {
  const std::int64_t count = pushed_.load(std::memory_order_relaxed);
  if (count - popped() == std::ssize(slots_)) return false;
  Slot& slot = slots_[count % slots_.size()];
  slot.view = transition;
  slot.view.observation = slot.observation.keep(transition.observation, observations_);
  slot.view.next_observation =
      slot.next_observation.keep(transition.next_observation, observations_);
  slot.view.action.values = copy_into(std::span(slot.action), transition.action.values);
  slot.view.rewards = copy_into(std::span(slot.rewards), transition.rewards);
  slot.view.terminations = copy_into(std::span(slot.terminations), transition.terminations);
  pushed_.store(count + 1, std::memory_order_release);
  return true;
}

const Transition* TransitionQueue::front() const {
  const std::int64_t count = popped_.load(std::memory_order_relaxed);
  return count < pushed() ? &slots_[count % slots_.size()].view : nullptr;
}

void TransitionQueue::pop() {
  popped_.store(popped_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

}  // namespace qflint
