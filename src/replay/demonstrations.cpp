#include "replay/demonstrations.h"

#include <algorithm>
#include <utility>

#include "core/require.h"
#include "core/text.h"
#include "replay/recorder.h"

namespace qflint {
namespace {

constexpr std::int64_t max_demonstration_slots = 1'000'000'000;

/// An upper bound on the slots needed: a step takes one, and one more if it starts an episode.
std::int64_t slots_for(std::span<const Transition> transitions) {
  std::int64_t slots = 0;
  const Transition* last = nullptr;
  for (const Transition& step : transitions) {
    const bool follows =
        last != nullptr && !last->terminated && !last->truncated && !step.starts_episode &&
        std::ranges::equal(step.observation.bytes(), last->next_observation.bytes());
    slots += follows ? 1 : 2;
    last = &step;
  }
  return slots;
}

}  // namespace

Demonstrations::Demonstrations(kernels::Device& device, const StoreShape& shape,
                               ObservationSpace observations, ActionSpace actions,
                               const Frames& frames)
    : device_(device),
      shape_(shape),
      observations_(std::move(observations)),
      actions_(std::move(actions)),
      frames_(frames) {
  shape_.rings = 1;
  shape_.whole_episodes = shape_.notes_changes = false;
}

double Demonstrations::bytes() const {
  return static_cast<double>(slots_) * static_cast<double>(Store::slot_bytes(shape_));
}

/// A replay buffer clips actions to their bounds, as an environment would. Logged actions out of
/// bounds are refused instead, since they are more likely to be on a different scale.
void Demonstrations::check_action(const Transition& transition) const {
  require(!transition.skipped, "it is a step that was skipped");
  const Action& action = transition.action;
  for (std::size_t i = 0; i < action.values.size(); ++i) {
    require(action.values[i] >= actions_.low[i] && action.values[i] <= actions_.high[i],
            "value {} of the action is {}, outside its bounds of {} and {}", i, action.values[i],
            actions_.low[i], actions_.high[i]);
  }
  const std::span<const std::uint8_t> mask = transition.observation.mask();
  require(mask.empty() || mask[action.index] != 0, "its mask forbids its action, {}", action.index);
}

std::unique_ptr<Store> Demonstrations::make_store(std::int64_t slots) const {
  require(slots <= max_demonstration_slots, "demonstrations can take {} slots, and these need {}",
          max_demonstration_slots, slots);
  StoreShape shape = shape_;
  shape.ring_size = static_cast<int>(slots) + shape.stack + shape.n_step;
  const double needed = 1.0 * shape.ring_size * static_cast<double>(Store::slot_bytes(shape));
  const auto available = static_cast<double>(device_.available_memory());
  require(needed <= available, "the demonstrations need {}, but {} has {} free",
          format_bytes(needed), device_.name(), format_bytes(available));
  return std::make_unique<Store>(device_, shape);
}

void Demonstrations::add(std::span<const Transition> transitions) {
  Recorder recorder(device_, shape_, observations_, actions_, frames_, 1);
  for (const Transition& transition : transitions) {
    try {
      recorder.check(transition);
      check_action(transition);
    } catch (const InputError& error) {
      refuse("in row {} of the demonstrations, {}. None was stored",
             &transition - transitions.data(), error.what());
    }
  }
  if (transitions.empty()) return;

  const std::int64_t needed = slots_ + slots_for(transitions);
  if (!store_ || needed + shape_.stack + shape_.n_step > store_->shape().ring_size) {
    // Grow geometrically, so that adding one episode at a time does not copy them all each time.
    std::unique_ptr<Store> larger = make_store(std::max(needed, slots_ + slots_ / 4));
    if (store_) larger->copy_ring(*store_);
    store_ = std::move(larger);
  }
  for (std::size_t row = 0; row < transitions.size(); ++row) {
    Transition transition = transitions[row];
    transition.truncated |= row + 1 == transitions.size();
    recorder.add(0, transition, 0);
    recorder.upload();
    store_->add(recorder.steps());
  }
  size_ = store_->totals().size;
  slots_ = store_->written();
}

kernels::Selection Demonstrations::sample(kernels::Draw draw, std::int32_t* slots, int rows) const {
  const kernels::ReplayBooks books = store_->books();
  device_.run(kernels::SampleUniform{draw, books.usable, books.lists, slots, rows});
  return {store_->view(), slots, rows, shape_.n_step};
}

kernels::Selection Demonstrations::in_order(int first, int rows) const {
  return {store_->view(), store_->books().usable + first, rows, shape_.n_step};
}

void Demonstrations::visit(const Archive& archive) {
  std::int64_t slots = archive.loading() ? 0 : slots_;
  if (archive.loading() ? archive.has("slots") : slots > 0) archive.number("slots", slots);
  if (archive.loading()) {
    size_ = 0;
    slots_ = slots;
    store_.reset();
    if (slots > 0) store_ = make_store(slots);
  }
  if (!store_) return;
  const SavedBooks books = store_->visit(archive, frames_, actions_.count);
  size_ = store_->totals().size;
  const kernels::Ring& ring = books.rings[0];
  archive.expect(size_ > 0 && ring.newest + 1 == slots && ring.waiting == ring.newest, "slots");
}

}  // namespace qflint
