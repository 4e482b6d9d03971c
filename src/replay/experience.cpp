#include "replay/experience.h"

#include "core/require.h"
#include "core/schedule.h"
#include "core/space.h"
#include "core/text.h"
#include "nn/state.h"

namespace qflint {
namespace {

/// The store's shape, once it is known to work and to fit.
StoreShape plan_store(const kernels::Device& device, const ObservationSpace& observations,
                      const ActionSpace& actions, const Frames& frames,
                      const ExperienceSettings& settings) {
  const ReplaySettings& replay = settings.replay;
  check(observations, actions);
  check(replay.beta, "replay.beta");
  require(replay.hindsight == Hindsight::none || observations.goal,
          "replay.hindsight needs a task with a goal, and this one has none");
  // Goals are read as floats, and a picture that is resized or turned grey has fractions.
  const bool compact = observations.compact && replay.hindsight == Hindsight::none &&
                       !settings.frames.grey && settings.frames.resize.empty();
  const ValueShape& frame = frames.frame();
  const StoreShape shape = {
      .rings = settings.environments,
      .ring_size = static_cast<int>(replay.capacity / settings.environments),
      .frame_bytes = compact ? frame.size() : static_cast<int>(frame.bytes()),
      .action_size = actions.continuous() ? static_cast<int>(actions.low.size()) : 1,
      .agents = agent_count(actions),
      .mask_size = actions.masked ? actions.count : 0,
      .stack = settings.frames.stack,
      .n_step = replay.n_step,
      .whole_episodes = replay.hindsight != Hindsight::none,
      .compact = compact};
  const std::int64_t window = shape.stack + shape.n_step;
  require(shape.ring_size >= window,
          "replay.capacity must be at least {} to hold one transition of each environment, not {}",
          window * shape.rings, replay.capacity);

  const double tree_bytes = replay.sampler == Sampler::uniform ? 0 : sizeof(float) * 16 / 15.0;
  const double slot_bytes = static_cast<double>(Store::slot_bytes(shape)) + tree_bytes;
  const double batch_bytes = (frames.has_parts() || replay.random_shift > 0 ? 4.0 : 2.0) *
                             settings.batch_size * shape.stack * frame.bytes();
  const double needed = slot_bytes * static_cast<double>(shape.slots()) + batch_bytes;
  const auto available = static_cast<double>(device.available_memory());
  require(needed <= available,
          "a replay of {} slots of {} needs {}, but {} has {} free: lower replay.capacity",
          replay.capacity, format_bytes(slot_bytes), format_bytes(needed), device.name(),
          format_bytes(available));
  return shape;
}

/// Observations and next observations are shifted apart, so the second come after `earlier_parts`.
Unpacker::Options unpacking(const ExperienceSettings& settings, const Store& store,
                            const std::uint64_t* draws, std::size_t earlier_parts) {
  return {settings.batch_size,
          store.shape().compact,
          settings.replay.random_shift,
          {static_cast<std::uint64_t>(settings.seed), draws},
          static_cast<int>(earlier_parts) * settings.batch_size};
}

}  // namespace

Experience::Experience(kernels::Device& device, const ObservationSpace& observations,
                       const ActionSpace& actions, const ExperienceSettings& settings)
    : device_(device),
      gamma_(static_cast<float>(settings.gamma)),
      first_priority_is_td_error_(settings.replay.sampler != Sampler::uniform &&
                                  settings.replay.first_priority == FirstPriority::td_error),
      draws_(device, 1),
      frames_(observations, settings.frames),
      store_(device, plan_store(device, observations, actions, frames_, settings)),
      recorder_(store_, observations, actions, frames_, settings.replay.clip_rewards),
      sampler_(device, store_, settings.replay,
               {static_cast<std::uint64_t>(settings.seed), draws()}),
      batch_(device, store_.shape(), frames_, settings.batch_size,
             settings.replay.sampler == Sampler::proportional),
      unpacker_(device, frames_, batch_.observations.data(),
                unpacking(settings, store_, draws(), 0)),
      next_unpacker_(device, frames_, batch_.next_observations.data(),
                     unpacking(settings, store_, draws(), frames_.parts().size())),
      selection_{store_.view(), batch_.slots.data(), batch_.rows, settings.replay.n_step} {
  newcomers_.reserve(batch_.rows);
  const ReplaySettings& replay = settings.replay;
  if (replay.hindsight == Hindsight::none) return;

  const Goal& goal = *observations.goal;
  if (goal.match == Goal::Match::custom) {
    judge_.emplace(device, goal, batch_.slots.size() * (replay.n_step + 1), replay.clip_rewards);
  }
  selection_.relabelling = {.strategy = replay.hindsight,
                            .share = static_cast<float>(replay.hindsight_share),
                            .draw = {static_cast<std::uint64_t>(settings.seed), draws()},
                            .size = goal.size,
                            .achieved = goal.achieved,
                            .desired = goal.desired,
                            .match = goal.match,
                            .threshold = goal.threshold,
                            .success_reward = recorder_.learnt_reward(goal.success_reward),
                            .failure_reward = recorder_.learnt_reward(goal.failure_reward),
                            .success_terminates = goal.success_terminates,
                            .judged_rewards = judge_ ? judge_->rewards() : nullptr,
                            .judged_successes = judge_ ? judge_->successes() : nullptr};
}

bool Experience::add(int environment, const Transition& transition) {
  const kernels::Relabelling& goal = selection_.relabelling;
  if (goal.strategy != Hindsight::none) {
    const float* seen = transition.next_observation.floats().data();
    const kernels::GoalPair pair = {seen + goal.achieved, seen + goal.desired};
    const float paid = recorder_.learnt_reward(transition.rewards.empty() ? transition.reward
                                                                          : transition.rewards[0]);
    if (judge_) {
      judge_->submit(pair, paid);
    } else {
      audit_.compare(paid, goals_match(goal, pair) ? goal.success_reward : goal.failure_reward);
    }
  }
  return recorder_.add(environment, transition);
}

std::vector<Warning> Experience::warnings() const {
  std::vector<Warning> found;
  if (store_.was_outgrown()) {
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

double Experience::bytes_for(std::int64_t steps) const {
  return std::min<double>(steps, store_.shape().slots()) * Store::slot_bytes(store_.shape());
}

void Experience::commit(const std::function<void(int rows)>& evaluate) {
  sampler_.take_in_changes();
  if (first_priority_is_td_error_) {
    newcomers_.clear();
    for (const int slot : store_.changes()) {
      if (store_.is_usable(slot)) newcomers_.push_back(slot);
      if (std::ssize(newcomers_) == batch_.rows) evaluate_newcomers(evaluate);
    }
    if (!newcomers_.empty()) evaluate_newcomers(evaluate);
  }
  store_.forget_changes();
}

void Experience::evaluate_newcomers(const std::function<void(int rows)>& evaluate) {
  const int rows = static_cast<int>(newcomers_.size());
  batch_.slots.upload(newcomers_);
  newcomers_.clear();
  gather({selection_.replay, selection_.slots, rows, selection_.n_step});  // With their real goals.
  evaluate(rows);
  sampler_.update_priorities(batch_, rows);
}

void Experience::select() {
  device_.run(kernels::Tick{draws_.data()});
  sampler_.sample(batch_);
  if (judge_) judge_->list_pairs(selection_);
}

void Experience::judge_goals() {
  try {
    if (judge_) judge_->judge(audit_);
  } catch (...) {
    draws_.set(draws_.get() -
               1);  // The count is Adam's step too, and this draw will not be learnt.
    throw;
  }
}

bool Experience::visit(const Archive& archive, bool with_contents) {
  visit_counter(archive, "draws", draws_);
  archive.flag("saved", with_contents);
  if (archive.loading()) {
    store_.clear();
    sampler_.take_in_changes();
    store_.forget_changes();
    sampler_.restart();
    recorder_.forget_episodes();
  }
  if (!with_contents) return false;
  store_.visit(archive, frames_, recorder_.actions().count);
  sampler_.visit(archive);
  recorder_.visit(archive.in("episodes"));
  return true;
}

void Experience::gather() { gather(selection_); }

void Experience::gather(const kernels::Selection& selection) {
  device_.run(kernels::Gather{.selection = selection,
                              .stack = frames_.stack(),
                              .gamma = gamma_,
                              .observations = unpacker_.input(),
                              .next_observations = next_unpacker_.input(),
                              .actions = batch_.actions.data(),
                              .returns = batch_.returns.data(),
                              .discounts = batch_.discounts.data(),
                              .next_masks = batch_.next_masks.data(),
                              .tickets = batch_.tickets.data()});
  unpacker_.run(selection.rows);
  next_unpacker_.run(selection.rows);
}

}  // namespace qflint
