#include "replay/recorder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/require.h"
#include "core/space.h"
#include "nn/bounds.h"
#include "nn/state.h"
#include "replay/compact.h"

namespace qflint {

Recorder::Recorder(kernels::Device& device, const StoreShape& shape,
                   const ObservationSpace& observations, const ActionSpace& actions,
                   const Frames& frames, int rows)
    : shape_(shape),
      rows_(rows),
      observations_(observations),
      actions_(actions),
      frames_(frames),
      maker_(frames),
      scratch_(frames),
      all_legal_(shape.mask_size, 1) {
  message_.allocate(device);
  const Frames raw(observations, {});
  episodes_.assign(shape.rings, {scratch_, std::vector<std::byte>(raw.frame().bytes())});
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
  require(!shape_.compact || (are_bytes(transition.observation.floats()) &&
                              are_bytes(transition.next_observation.floats())),
          "an observation is not all whole numbers from 0 to 255, as its space of flags promises");
}

bool Recorder::add(int environment, const Transition& transition, int row) {
  using kernels::StepFlag;
  std::uint8_t& flags = message_.on_host(flags_)[row] = StepFlag::skipped;
  if (transition.skipped) return false;

  Episode& episode = episodes_[environment];
  const bool starts = transition.starts_episode || !is_at(episode, transition.observation);
  const bool cuts = starts && episode.open;
  if (starts) {
    episode.stack.clear();
    episode.stack.push(transition.observation, maker_);
    write_newest(episode, transition.observation, first_, row);
    any_starts_ = true;
  }
  // The previous step may have come without a mask for its next observation.
  const std::span<const std::uint8_t> mask = transition.observation.mask();
  std::ranges::copy(mask, message_.on_host(first_.masks).subspan(row * mask.size()).begin());
  stand_at(environment, transition.next_observation,
           !transition.terminated && !transition.truncated);
  write_newest(episode, transition.next_observation, next_, row);
  write_outcome(transition, row);
  flags = (starts ? StepFlag::starts : 0) | (episode.open ? 0 : StepFlag::ended) |
          (mask.empty() ? 0 : StepFlag::masked);
  return cuts;
}

void Recorder::stand_at(int environment, const Observation& observation, bool open) {
  Episode& episode = episodes_[environment];
  episode.stack.push(observation, maker_);
  std::ranges::copy(identity(observation), episode.latest.begin());
  episode.open = open;
}

void Recorder::upload() {
  if (std::exchange(any_starts_, false)) return message_.upload_through(first_.frames);
  if (shape_.mask_size > 0) return message_.upload_through(first_.masks);
  message_.upload_through(next_.frames);
}

kernels::StepBatch Recorder::steps() const {
  return {.rows = static_cast<int>(rows_),
          .flags = message_.on_device(flags_),
          .frames = message_.on_device(first_.frames),
          .masks = message_.on_device(first_.masks),
          .actions = message_.on_device(actions_field_),
          .rewards = message_.on_device(rewards_),
          .terminated = message_.on_device(terminated_),
          .next_frames = message_.on_device(next_.frames),
          .next_masks = message_.on_device(next_.masks)};
}

bool Recorder::abandons(int environment, const Observation& observation) {
  return episodes_[environment].open && !is_at(episodes_[environment], observation);
}

void Recorder::interrupt(int environment) {
  // These bytes are NaN, which no valid observation holds.
  std::ranges::fill(episodes_[environment].latest, std::byte{0xFF});
}

void Recorder::visit(const Archive& archive, const SavedBooks& books) {
  archive.column("open", episodes_, &Episode::open);
  const std::int64_t count = std::ssize(episodes_);
  for (int i = 0; i < count; ++i) archive.expect(!episodes_[i].open || books.filled(i) > 0, "open");
  archive.stream("stacks", tensor_type(frames_.frame()),
                 {count, shape_.stack, frames_.frame().size()}, [&](const Archive::Pass& pass) {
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

Recorder::FrameFields Recorder::add_frame_fields() {
  return {message_.add<std::uint8_t>(rows_ * shape_.mask_size),
          message_.add<std::byte>(rows_ * shape_.frame_bytes)};
}

void Recorder::write_newest(const Episode& episode, const Observation& observation, FrameFields to,
                            std::size_t row) {
  const std::span frame = message_.on_host(to.frames).subspan(row * shape_.frame_bytes);
  if (shape_.compact) {
    narrow_to_bytes(view_as<float>(episode.stack.newest()), frame);
  } else {
    std::ranges::copy(episode.stack.newest(), frame.begin());
  }
  std::ranges::copy(learnt_mask(observation),
                    message_.on_host(to.masks).subspan(row * shape_.mask_size).begin());
}

void Recorder::write_outcome(const Transition& transition, std::size_t row) {
  const std::span action = message_.on_host(actions_field_).subspan(row * shape_.action_size);
  action[0] = transition.action.index;
  for (std::size_t i = 0; i < transition.action.values.size(); ++i) {
    action[i] = std::bit_cast<std::uint32_t>(to_unit(actions_, i, transition.action.values[i]));
  }
  for (int agent = 0; agent < shape_.agents; ++agent) {
    const std::size_t at = row * shape_.agents + agent;
    const std::uint8_t own = transition.terminations.empty() ? 0 : transition.terminations[agent];
    message_.on_host(rewards_)[at] =
        transition.rewards.empty() ? transition.reward : transition.rewards[agent];
    message_.on_host(terminated_)[at] = own == Transition::absent           ? kernels::absent_agent
                                        : transition.terminated || own != 0 ? 1
                                                                            : 0;
  }
}

std::span<const std::byte> Recorder::stack_at(int environment, const Observation& observation) {
  return stack_for(environment, observation).frames();
}

std::span<const std::byte> Recorder::stack_after(int environment, const Transition& transition) {
  scratch_ = stack_for(environment, transition.observation);
  scratch_.push(transition.next_observation, maker_);
  return scratch_.frames();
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
