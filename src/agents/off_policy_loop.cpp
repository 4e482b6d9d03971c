#include "agents/off_policy_loop.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/require.h"
#include "core/schedule.h"
#include "nn/state.h"

namespace qflint {
namespace {

/// The most updates in one recording. More would only take longer to record, since a launch's cost
/// is already spread over 256 updates.
constexpr std::int64_t max_burst = 256;

}  // namespace

class OffPolicyLoop::Recorded final : public Round {
 public:
  Recorded(OffPolicyLoop& loop, const std::function<void()>& collect,
           const kernels::StepBatch& steps, int time_limit, bool postpones)
      : loop_(loop), time_limit_(time_limit), postpones_(postpones) {
    loop.compose_batch(true);
    recordings_ = loop.recordings_;
    const auto store = [&] {
      collect();
      loop.buffer_.store(steps);
    };
    store_ = loop.core_.device.record(store);

    const auto [fewer, more] = loop.usual_updates();
    const bool needs_host =
        postpones || loop.buffer_.has_judge() || loop.buffer_.prioritises_new_transitions();
    for (const std::int64_t due : {std::int64_t{0}, fewer, more}) {
      if (whole_.contains(due) || due > max_burst || (due > 0 && needs_host)) continue;
      whole_[due] = loop.record_phases([&](int first) {
        store();
        if (due > 0) loop.prepare();
        loop.update(first, due);
        loop.follow_target_clock();
      });
    }
  }

  void run(int steps, const Lap& lap) override {
    const BufferSettings& settings = loop_.cadence_.buffer;
    const AgentConfig& config = loop_.core_.config;
    loop_.least_steps_ +=
        steps == settings.environments * config.rank_count() && config.members == 0 ? 1 : 0;
    const std::int64_t due = loop_.updates_due(steps);
    const bool decided = due == 0 || loop_.surely_holds_more_than(settings.batch_size, time_limit_);
    const auto whole = whole_.find(due);
    const bool current = due == 0 || recordings_ == loop_.recordings_;
    if (decided && current && whole != whole_.end() && !lap)
      return loop_.launch(whole->second, due);

    store_->launch();
    if (lap) lap(Phase::storing);
    const bool learns = due > 0 && (decided || loop_.least_size() > settings.batch_size);
    if (learns && postpones_) {
      loop_.postponed_ = due;
    } else {
      loop_.finish_round(learns ? due : 0);
    }
    if (lap) lap(Phase::learning);
  }

 private:
  OffPolicyLoop& loop_;
  int time_limit_;
  bool postpones_;
  int recordings_ = 0;
  std::map<std::int64_t, Phased> whole_;  ///< Whole rounds, keyed by their number of updates.
  std::unique_ptr<kernels::Recording> store_;
};

OffPolicyLoop::Cadence OffPolicyLoop::cadence_of(const AgentSettings& agent, WindowShape window) {
  const auto read = [](const auto& settings) {
    return Cadence{BufferSettings::of(settings),
                   settings.learning_starts,
                   settings.learn_every,
                   settings.updates,
                   settings.target,
                   settings.overlap,
                   settings.demonstrations};
  };
  const auto* dqn = std::get_if<DqnSettings>(&agent);
  Cadence cadence = dqn != nullptr ? read(*dqn) : read(std::get<ActorCriticVariant>(agent));
  cadence.buffer.window = window;
  const BufferSettings& buffer = cadence.buffer;
  const std::int64_t incomplete = buffer.frames.stack + buffer.replay.n_step - 1;
  require((buffer.replay.capacity / buffer.environments - incomplete) * buffer.environments >
              buffer.batch_size,
          "a replay.capacity of {} never holds more than a batch_size of {}, so nothing would be "
          "learnt",
          buffer.replay.capacity, buffer.batch_size);
  require(cadence.target.min <= cadence.target.max, "target.min is above target.max");
  return cadence;
}

OffPolicyLoop::OffPolicyLoop(AgentCore& core, WindowShape window,
                             const MakeAlgorithm& make_algorithm)
    : core_(core),
      counts_(core.counters.on_host),
      cadence_(cadence_of(core.config.settings, window)),
      buffer_(core.device, core.config.observations, core.config.actions, core.frames,
              cadence_.buffer, core.counters),
      algorithm_(make_algorithm(buffer_.batch())),
      learnt_(algorithm_->learnt()),
      target_clock_(core.device, 1),
      due_tau_(core.device, 1) {
  core.device.reserve([&] { algorithm_->td_errors(buffer_.batch().rows); });
  preparation_ = core.device.record([&] { prepare(); });
  if (preparation_->nodes() == 0) preparation_.reset();
  targets_ = core.device.record([&] { follow_target_clock(); });
  record_updates();
}

void OffPolicyLoop::compose_batch(bool with_replay, bool moved) {
  const DeviceBatch& batch = buffer_.batch();
  const double share = demonstrations() == 0 ? 0 : with_replay ? cadence_.demonstrations.share : 1;
  const auto rows = static_cast<int>(std::max(std::round(share * batch.rows), std::ceil(share)));
  if (batch.rows - rows == batch.replayed && !moved) return;
  core_.device.synchronize();
  buffer_.reserve_rows(rows);
  record_updates();
}

void OffPolicyLoop::record_updates() {
  ++recordings_;
  bursts_.clear();
  if (buffer_.has_judge()) selection_ = core_.device.record([&] { buffer_.select(); });

  const auto record_burst = [&](std::int64_t updates) {
    if (updates == 0 || bursts_.contains(updates)) return;
    bursts_[updates] = record_phases([&](int first) { update(first, updates); });
  };
  record_burst(1);
  for (const std::int64_t due : usual_updates()) {
    if (selection_) break;
    record_burst(std::min(due, max_burst));
    record_burst(due % max_burst);
  }
}

std::unique_ptr<Round> OffPolicyLoop::record(const std::function<void()>& collect,
                                             const kernels::StepBatch& steps, int time_limit) {
  return std::make_unique<Recorded>(*this, collect, steps, time_limit, false);
}

std::unique_ptr<Round> OffPolicyLoop::record_for_host(const std::function<void()>& collect,
                                                      const kernels::StepBatch& steps) {
  return std::make_unique<Recorded>(*this, collect, steps, 0, cadence_.overlap);
}

void OffPolicyLoop::catch_up() {
  if (postponed_ > 0) finish_round(std::exchange(postponed_, 0));
}

void OffPolicyLoop::prepare() {
  for (const Learnt& some : learnt_) some.parameters->follow_schedule(core_.counters.view());
  buffer_.prepare();
}

void OffPolicyLoop::update(std::int64_t first, std::int64_t count) {
  for (std::int64_t i = first; i < first + count; ++i) {
    if (!selection_) buffer_.select();
    buffer_.gather();
    algorithm_->update(static_cast<int>(i % algorithm_->period()));
    buffer_.update_priorities();
  }
}

/// Updates the target networks if that is due. An interval in updates is handled in Adam's pass.
void OffPolicyLoop::follow_target_clock() {
  if (cadence_.target.unit == Unit::updates) return;
  core_.device.run(kernels::TargetClock{cadence_.target, core_.counters.view(),
                                        target_clock_.data(), due_tau_.data()});
  for (const Learnt& some : learnt_) some.parameters->update_target(0, due_tau_.data());
}

OffPolicyLoop::Phased OffPolicyLoop::record_phases(const std::function<void(int first)>& work) {
  Phased recordings;
  for (int first = 0; first < algorithm_->period(); ++first) {
    recordings.push_back(core_.device.record([&] { work(first); }));
  }
  return recordings;
}

void OffPolicyLoop::launch(const Phased& recordings, std::int64_t updates) {
  recordings[recordings.size() == 1 ? 0 : counts_.updates % recordings.size()]->launch();
  counts_.updates += updates;
  has_batch_ |= updates > 0;
}

void OffPolicyLoop::launch_updates(std::int64_t updates) {
  if (preparation_) preparation_->launch();
  buffer_.prioritise_new_transitions([this](int rows) { algorithm_->td_errors(rows); });
  for (const auto& [length, burst] : bursts_) {
    for (; updates >= length; updates -= length) {
      if (selection_) {
        selection_->launch();
        buffer_.judge_goals();
      }
      launch(burst, length);
    }
  }
}

void OffPolicyLoop::finish_round(std::int64_t updates) {
  if (updates > 0) {
    compose_batch(true);
    launch_updates(updates);
  }
  if (targets_->nodes() > 0) targets_->launch();
}

void OffPolicyLoop::learn(std::int64_t updates) {
  require(demonstrations() > 0 || surely_holds_more_than(0, 0) || least_size() > 0,
          "there is no complete transition to learn from yet");
  catch_up();
  const int batch_size = cadence_.buffer.batch_size;
  const bool offline =
      demonstrations() > 0 && !surely_holds_more_than(batch_size, 0) && least_size() <= batch_size;
  compose_batch(!offline);
  if (offline) return learn_offline(updates);
  launch_updates(updates);
}

/// Offline there are no steps or episodes, so a target interval in those counts updates instead.
void OffPolicyLoop::learn_offline(std::int64_t updates) {
  const TargetSettings& target = cadence_.target;
  for (std::int64_t i = 0; i < updates; ++i) {
    launch_updates(1);
    if (target.unit != Unit::updates && target.every > 0 && counts_.updates % target.every == 0) {
      update_target(static_cast<float>(target.tau));
    }
  }
}

void OffPolicyLoop::add_demonstrations(std::span<const Transition> transitions) {
  require(!buffer_.has_windows(), "an agent with a recurrent network takes no demonstrations");
  catch_up();
  Demonstrations& all = buffer_.demonstrations();
  const int earlier = all.size();
  all.add(transitions);
  compose_batch(true, true);
  const int rows = buffer_.batch().rows;
  for (int first = earlier; algorithm_->actor().observes() && first < all.size(); first += rows) {
    buffer_.gather_demonstrations(first, std::min(rows, all.size() - first));
    algorithm_->observe(std::min(rows, all.size() - first));
  }
}

void OffPolicyLoop::update_target(float tau) {
  catch_up();
  for (const Learnt& some : learnt_) some.parameters->update_target(tau);
}

std::array<std::int64_t, 2> OffPolicyLoop::usual_updates() const {
  const std::int64_t environments =
      cadence_.buffer.environments * core_.config.rank_count() / std::max(core_.config.members, 1);
  return {cadence_.updates * (environments / cadence_.learn_every),
          cadence_.updates * kernels::divide_up(environments, cadence_.learn_every)};
}

/// The updates that the latest `steps` make due, provided that the replay buffer holds enough.
std::int64_t OffPolicyLoop::updates_due(int steps) const {
  const std::int64_t stored = counts_.steps - replay_start_;
  if (stored < cadence_.learning_starts ||
      stored <= std::int64_t{cadence_.buffer.batch_size} * core_.config.rank_count())
    return 0;
  return cadence_.updates * crossings(counts_.steps - steps, counts_.steps, cadence_.learn_every);
}

int OffPolicyLoop::least_size() {
  Ranks* ranks = core_.config.ranks();
  return ranks != nullptr ? static_cast<int>(ranks->least("replays", buffer_.size()))
                          : buffer_.size();
}

/// Tests a lower bound on the size, to avoid reading it from the device. A step takes at most two
/// slots, so a ring holds all of its latest steps, and all but the newest have complete windows.
bool OffPolicyLoop::surely_holds_more_than(int size, int time_limit) const {
  const StoreShape& store = shape();
  if (store.whole_episodes && time_limit == 0) return false;
  const std::int64_t held =
      std::min<std::int64_t>(least_steps_, (store.ring_size - store.stack) / 2);
  return (held + 1 - (store.whole_episodes ? time_limit : store.n_step)) * store.rings > size;
}

float OffPolicyLoop::td_error(const Transition& transition, Recorder& recorder) {
  require(!buffer_.has_windows(), "a recurrent network has no TD error for a step by itself");
  DeviceBatch& batch = buffer_.batch();
  const auto upload = [&](std::span<const std::byte> stack, const kernels::Buffer<std::byte>& to) {
    core_.frames.place(stack, 0, batch.rows, [&](std::size_t offset, auto piece) {
      core_.device.upload(to.data() + offset, piece.data(), piece.size());
    });
  };
  upload(recorder.stack_at(0, transition.observation), batch.observations);
  upload(recorder.stack_after(0, transition), batch.next_observations);
  batch.masks.upload(recorder.learnt_mask(transition.observation));
  batch.next_masks.upload(recorder.learnt_mask(transition.next_observation));
  batch.actions.set(transition.action.index);
  batch.returns.set(buffer_.learnt_reward(transition.reward));
  batch.discounts.set(transition.terminated ? 0 : static_cast<float>(cadence_.buffer.gamma));
  algorithm_->td_errors(1);
  return batch.td_errors.get();
}

bool OffPolicyLoop::visit(const Archive& archive, bool with_contents, Recorder& recorder) {
  visit_on_host(target_clock_,
                [&](std::int64_t& clock) { archive.number("counts.target_clock", clock); });
  archive.number("counts.replay_start", replay_start_);
  const auto most_due = static_cast<double>(usual_updates()[1]);
  if (cadence_.overlap) archive.number("counts.postponed", postponed_, {0, most_due});
  const auto rings = buffer_.visit(archive.in("replay"), with_contents, recorder);
  if (!archive.loading()) return rings.has_value();
  compose_batch(true, demonstrations() > 0);
  has_batch_ = false;
  least_steps_ = rings ? (std::ranges::min(*rings, {}, &kernels::Ring::newest).newest + 1) / 2 : 0;
  // `least_steps_` implies a lower bound on the buffer's size, which a file may violate.
  if (shape().whole_episodes || surely_holds_more_than(buffer_.size(), 0)) least_steps_ = 0;
  if (Ranks* ranks = core_.config.ranks()) least_steps_ = ranks->least("replays", least_steps_);
  if (!rings) replay_start_ = counts_.steps;
  if (postponed_ > 0 && least_size() == 0) postponed_ = 0;
  return rings.has_value();
}

}  // namespace qflint
