#include "replay/replay_buffer.h"

#include <algorithm>

#include "core/require.h"
#include "core/schedule.h"
#include "core/space.h"
#include "core/text.h"
#include "nn/state.h"

namespace qflint {
namespace {

/// The store's shape, after checking that the settings are valid and that it fits in memory.
StoreShape plan_store(const kernels::Device& device, const ObservationSpace& observations,
                      const ActionSpace& actions, const Frames& frames,
                      const BufferSettings& settings) {
  const ReplaySettings& replay = settings.replay;
  check(observations, actions);
  check(replay.beta, "replay.beta");
  require(replay.hindsight == Hindsight::none || observations.goal,
          "replay.hindsight needs a task with a goal, and this one has none");
  const bool hindsight = replay.hindsight != Hindsight::none;  // Hindsight reads goals as floats.
  StoreShape shape =
      StoreShape::of(observations, actions, frames, settings.environments,
                     static_cast<int>(replay.capacity / settings.environments), !hindsight);
  shape.n_step = replay.n_step;
  shape.whole_episodes = hindsight;
  shape.clip_rewards = replay.clip_rewards;
  shape.notes_changes = replay.sampler != Sampler::uniform;
  const std::int64_t window = shape.stack + shape.n_step;
  require(shape.ring_size >= window,
          "replay.capacity must be at least {} to hold one transition of each environment, not {}",
          window * shape.rings, replay.capacity);

  // Per slot: a priority leaf, its share of the tree's parents, and an entry in the change list.
  const double tree_bytes = shape.notes_changes ? sizeof(float) * (2 + 16 / 15.0) : 0;
  const double slot_bytes = static_cast<double>(Store::slot_bytes(shape)) + tree_bytes;
  const double batch_bytes = (frames.has_parts() || replay.random_shift > 0 ? 4.0 : 2.0) *
                             settings.rows() * shape.stack * frames.frame().bytes();
  const double needed = slot_bytes * static_cast<double>(shape.slots()) + batch_bytes;
  const auto available = static_cast<double>(device.available_memory());
  require(needed <= available,
          "a replay of {} slots of {} needs {}, but {} has {} free: lower replay.capacity",
          replay.capacity, format_bytes(slot_bytes), format_bytes(needed), device.name(),
          format_bytes(available));
  return shape;
}

/// Observations and next observations get independent random shifts, so the latter's random numbers
/// start after those of `earlier_parts` parts.
Unpacker::Options unpacking(const BufferSettings& settings, const Store& store,
                            const std::uint64_t* draws, std::size_t earlier_parts) {
  return {settings.rows(),
          store.shape().compact,
          settings.replay.random_shift,
          {static_cast<std::uint64_t>(settings.seed), draws},
          static_cast<int>(earlier_parts) * settings.rows()};
}

}  // namespace

ReplayBuffer::ReplayBuffer(kernels::Device& device, const ObservationSpace& observations,
                           const ActionSpace& actions, const Frames& frames,
                           const BufferSettings& settings, Counters& counters)
    : device_(device),
      frames_(frames),
      draws_(counters.updates),
      seed_(settings.seed),
      goal_(observations.goal),
      action_count_(actions.count),
      gamma_(static_cast<float>(settings.gamma)),
      first_priority_is_td_error_(settings.replay.sampler != Sampler::uniform &&
                                  settings.replay.first_priority == FirstPriority::td_error),
      store_(device, plan_store(device, observations, actions, frames, settings)),
      sampler_(device, store_, settings.replay, settings.seed, counters),
      demonstrations_(device, store_.shape(), observations, actions, frames),
      batch_(device, store_.shape(), frames_, settings.rows(),
             settings.replay.sampler == Sampler::proportional || settings.window.rows() > 1),
      unpacker_(device, frames_, batch_.observations.data(),
                unpacking(settings, store_, draws_.data(), 0)),
      next_unpacker_(device, frames_, batch_.next_observations.data(),
                     unpacking(settings, store_, draws_.data(), frames_.parts().size())),
      selection_{store_.view(), batch_.slots.data(), batch_.rows, settings.replay.n_step} {
  if (first_priority_is_td_error_) newcomers_.reserve(shape().slots());
  const ReplaySettings& replay = settings.replay;
  if (shape().agents > 1 || settings.window.members > 1)
    batch_.presence = {device, batch_.returns.size()};
  if (settings.window.rows() > 1) {
    selection_.spans =
        windows_.emplace(device, settings.window, batch_, replay.sampler == Sampler::proportional)
            .spans();
  }
  if (replay.hindsight == Hindsight::none) return;

  const Goal& goal = *observations.goal;
  selection_.relabelling = {.strategy = replay.hindsight,
                            .share = static_cast<float>(replay.hindsight_share),
                            .draw = {static_cast<std::uint64_t>(settings.seed), draws_.data()},
                            .size = goal.size,
                            .achieved = goal.achieved,
                            .desired = goal.desired,
                            .match = goal.match,
                            .threshold = goal.threshold,
                            .success_reward = learnt_reward(goal.success_reward),
                            .failure_reward = learnt_reward(goal.failure_reward),
                            .success_terminates = goal.success_terminates};
  if (goal.match == Goal::Match::custom) seat_judge();
}

void ReplayBuffer::seat_judge() {
  const std::size_t pairs = std::max<std::size_t>(batch_.replayed, 1) * (selection_.n_step + 1);
  judge_.emplace(device_, goal_.value(), pairs, shape().clip_rewards);
  selection_.relabelling.judged_rewards = judge_->rewards();
  selection_.relabelling.judged_successes = judge_->successes();
}

void ReplayBuffer::reserve_rows(int demonstrations) {
  selection_.rows = batch_.replayed = batch_.rows - demonstrations;
  batch_.weights.upload(std::vector(batch_.weights.size(), 1.0F));
  if (judge_) seat_judge();
}

void ReplayBuffer::gather_demonstrations(int first, int rows) {
  gather(demonstrations_.in_order(first, rows), 0);
  unpack(rows);
}

void ReplayBuffer::audit(const Transition& transition) {
  const kernels::Relabelling& goal = selection_.relabelling;
  if (goal.strategy == Hindsight::none) return;
  const float* seen = transition.next_observation.floats().data();
  const kernels::GoalPair pair = {seen + goal.achieved, seen + goal.desired};
  const float paid =
      learnt_reward(transition.rewards.empty() ? transition.reward : transition.rewards[0]);
  if (judge_) {
    judge_->submit(pair, paid);
  } else {
    audit_.compare(paid, goals_match(goal, pair) ? goal.success_reward : goal.failure_reward);
  }
}

float ReplayBuffer::learnt_reward(float reward) const {
  return shape().clip_rewards ? std::clamp(reward, -1.0F, 1.0F) : reward;
}

int ReplayBuffer::size() {
  const Store::Totals totals = store_.totals();
  outgrown_ |= totals.outgrown;
  return totals.size;
}

std::vector<Warning> ReplayBuffer::warnings() const {
  std::vector<Warning> found;
  if (outgrown_) {
    found.push_back(
        {"episode_too_long",
         fmt::format(
             "an episode is longer than the {} slots that replay.capacity gives each "
             "environment. Hindsight learns only from episodes that have ended, and this one "
             "has lost its start already. Raise replay.capacity, or give the task a time limit",
             store_.shape().ring_size)});
  }
  if (const std::optional<Warning> warning = audit_.warning()) found.push_back(*warning);
  return found;
}

double ReplayBuffer::bytes_for(std::int64_t steps) const {
  return std::min<double>(steps, store_.shape().slots()) * Store::slot_bytes(store_.shape()) +
         demonstrations_.bytes();
}

void ReplayBuffer::prioritise_new_transitions(const std::function<void(int rows)>& td_errors) {
  if (!first_priority_is_td_error_) return;
  sampler_.list_newcomers(newcomers_);
  for (std::span<const std::int32_t> rest = newcomers_; !rest.empty();) {
    const int rows = std::min(static_cast<int>(rest.size()), batch_.rows);
    batch_.slots.upload(rest.first(rows));
    // Gather with the real goals, without hindsight relabelling.
    gather({selection_.replay, selection_.slots, rows, selection_.n_step}, 0);
    unpack(rows);
    td_errors(rows);
    sampler_.update_priorities(batch_.drawn(rows));
    rest = rest.subspan(rows);
  }
  newcomers_.clear();
}

void ReplayBuffer::select() {
  device_.run(kernels::Tick{draws_.data()});
  if (batch_.replayed > 0) {
    sampler_.sample(drawn());
    if (windows_) windows_->select(selection_);
    if (judge_) judge_->list_pairs(selection_);
  }
  if (batch_.replayed == batch_.rows) return;
  demonstrated_ =
      demonstrations_.sample({~seed_, draws_.data()}, batch_.slots.data() + batch_.replayed,
                             batch_.rows - batch_.replayed);
}

void ReplayBuffer::gather() {
  if (batch_.replayed > 0) gather(selection_, 0);
  if (batch_.replayed < batch_.rows) gather(demonstrated_, batch_.replayed);
  unpack(batch_.rows);
}

void ReplayBuffer::update_priorities() {
  if (windows_ && sampler_.prioritised()) windows_->find_errors();
  if (batch_.replayed > 0) sampler_.update_priorities(drawn());
}

void ReplayBuffer::judge_goals() {
  try {
    if (judge_ && batch_.replayed > 0) judge_->judge(audit_);
  } catch (...) {
    // The draw counter is also Adam's step count, and this batch will not be trained on.
    draws_.set(draws_.get() - 1);
    throw;
  }
}

std::optional<std::vector<kernels::Ring>> ReplayBuffer::visit(const Archive& archive,
                                                              bool with_contents,
                                                              Recorder& recorder) {
  visit_counter(archive, "draws", draws_);
  demonstrations_.visit(archive.in("demonstrations"));
  archive.flag("saved", with_contents);
  if (archive.loading()) {
    store_.clear();
    sampler_.clear();
    recorder.forget_episodes();
  }
  if (!with_contents) return {};
  const SavedBooks books = store_.visit(archive, frames_, action_count_);
  sampler_.visit(archive, books);
  recorder.visit(archive.in("episodes"), books);
  return books.rings;
}

void ReplayBuffer::gather(const kernels::Selection& selection, std::size_t first) {
  const auto from_first = [&](const auto& rows) {
    return rows.data() + first * (rows.size() / batch_.rows);
  };
  const std::size_t earlier_bytes = first * frames_.stack() * shape().frame_bytes;
  device_.run(kernels::Gather{.selection = selection,
                              .stack = frames_.stack(),
                              .gamma = gamma_,
                              .observations = unpacker_.input() + earlier_bytes,
                              .next_observations = next_unpacker_.input() + earlier_bytes,
                              .actions = from_first(batch_.actions),
                              .returns = from_first(batch_.returns),
                              .discounts = from_first(batch_.discounts),
                              .next_masks = from_first(batch_.next_masks),
                              .tickets = from_first(batch_.tickets),
                              .masks = from_first(batch_.masks),
                              .presence = from_first(batch_.presence)});
}

void ReplayBuffer::unpack(int rows) {
  unpacker_.run(rows);
  next_unpacker_.run(rows);
}

}  // namespace qflint
