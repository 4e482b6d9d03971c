#include "replay/recorder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/bounds.h"
#include "core/require.h"
#include "core/space.h"
#include "nn/state.h"
#include "replay/compact.h"

namespace qflint {

Recorder::Recorder(Store& store, const ObservationSpace& observations, const ActionSpace& actions,
                   const Frames& frames, bool clip_rewards)
    : store_(store),
      observations_(observations),
      actions_(actions),
      frames_(frames),
      clip_rewards_(clip_rewards),
      maker_(frames),
      scratch_(frames),
      compact_frame_(store.shape().compact ? store.shape().frame_bytes : 0),
      all_legal_(store.shape().mask_size, 1),
      action_(store.shape().action_size),
      rewards_(store.shape().agents),
      terminated_(store.shape().agents) {
  const Frames raw(observations, {});
  episodes_.assign(store.shape().rings, {scratch_, std::vector<std::byte>(raw.frame().bytes())});
  if (!has_text(observations) && observations.type != ElementType::parts) return;
  identity_maker_.emplace(raw);
  identity_.resize(raw.frame().bytes());
}

void Recorder::check(const Observation& observation) const {
  qflint::check(observation, observations_);
  check_form(observation, observations_);
  check_mask(observation, actions_);
}

void Recorder::check(const Transition& transition) const {
  qflint::check(transition, observations_, actions_);
  require(compact_frame_.empty() || (are_bytes(transition.observation.floats()) &&
                                     are_bytes(transition.next_observation.floats())),
          "an observation is not all whole numbers from 0 to 255, as its space of flags promises");
}

bool Recorder::add(int environment, const Transition& transition) {
  Episode& episode = episodes_[environment];
  const bool starts = transition.starts_episode || !is_at(episode, transition.observation);
  const bool cuts = starts && episode.open;
  if (starts) {
    episode.stack.clear();
    episode.stack.push(transition.observation, maker_);
    store_.begin_episode(environment, newest_frame(episode, transition.observation));
  }
  const Observation& next = transition.next_observation;
  episode.stack.push(next, maker_);
  std::ranges::copy(identity(next), episode.latest.begin());

  store_.add(environment, outcome_of(transition), newest_frame(episode, next));
  episode.open = !transition.terminated && !transition.truncated;
  if (!episode.open) store_.end_episode(environment);
  return cuts;
}

bool Recorder::abandons(int environment, const Observation& observation) {
  return episodes_[environment].open && !is_at(episodes_[environment], observation);
}

void Recorder::visit(const Archive& archive) {
  archive.column("open", episodes_, &Episode::open);
  const std::int64_t count = std::ssize(episodes_);
  for (int i = 0; i < count; ++i) archive.expect(!episodes_[i].open || store_.has_begun(i), "open");
  archive.stream("stacks", tensor_type(frames_.frame()),
                 {count, store_.shape().stack, frames_.frame().size()},
                 [&](const Archive::Pass& pass) {
                   for (Episode& episode : episodes_) {
                     pass(episode.stack.writable_frames());
                     check_frames(archive, "stacks", frames_, episode.stack.frames());
                   }
                 });
  archive.stream("latest", "U8", {count, std::ssize(episodes_[0].latest)},
                 [&](const Archive::Pass& pass) {
                   for (Episode& episode : episodes_) pass(episode.latest);
                 });
}

void Recorder::forget_episodes() {
  for (Episode& episode : episodes_) episode.open = false;
}

Frame Recorder::newest_frame(const Episode& episode, const Observation& observation) {
  if (compact_frame_.empty()) return {episode.stack.newest(), learnt_mask(observation)};
  narrow_to_bytes(view_as<float>(episode.stack.newest()), compact_frame_);
  return {compact_frame_, learnt_mask(observation)};
}

Outcome Recorder::outcome_of(const Transition& transition) {
  action_[0] = transition.action.index;
  for (std::size_t i = 0; i < transition.action.values.size(); ++i) {
    action_[i] = std::bit_cast<std::uint32_t>(to_unit(actions_, i, transition.action.values[i]));
  }
  for (std::size_t agent = 0; agent < rewards_.size(); ++agent) {
    const bool own_end = !transition.terminations.empty() && transition.terminations[agent] != 0;
    rewards_[agent] =
        learnt_reward(transition.rewards.empty() ? transition.reward : transition.rewards[agent]);
    terminated_[agent] = transition.terminated || own_end ? 1 : 0;
  }
  return {action_, rewards_, terminated_};
}

std::span<const std::byte> Recorder::stack_at(int environment, const Observation& observation) {
  return stack_for(environment, observation).frames();
}

std::span<const std::byte> Recorder::stack_after(int environment, const Transition& transition) {
  scratch_ = stack_for(environment, transition.observation);
  scratch_.push(transition.next_observation, maker_);
  return scratch_.frames();
}

float Recorder::learnt_reward(float reward) const {
  return clip_rewards_ ? std::clamp(reward, -1.0F, 1.0F) : reward;
}

std::span<const std::uint8_t> Recorder::learnt_mask(const Observation& observation) const {
  return observation.mask().empty() ? all_legal_ : observation.mask();
}

std::span<const std::byte> Recorder::identity(const Observation& observation) {
  if (!identity_maker_) return observation.bytes();
  identity_maker_->apply(observation, identity_.data());
  return identity_;
}

bool Recorder::is_at(const Episode& episode, const Observation& observation) {
  return episode.open && std::memcmp(identity(observation).data(), episode.latest.data(),
                                     episode.latest.size()) == 0;
}

const FrameStack& Recorder::stack_for(int environment, const Observation& observation) {
  if (is_at(episodes_[environment], observation)) return episodes_[environment].stack;
  scratch_.clear();
  scratch_.push(observation, maker_);
  return scratch_;
}

}  // namespace qflint
