#include "agents/learner.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/require.h"
#include "core/schedule.h"
#include "core/space.h"
#include "core/text.h"
#include "nn/state.h"

namespace qflint {
namespace {

/// Longer graphs would only take longer to build: a launch's cost is already shared 256 ways.
constexpr std::int64_t max_burst = 256;

kernels::OpenedDevice open_with_room(const LearnerSettings& settings, NetworkCost cost) {
  const ExperienceSettings& experience = settings.experience;
  const std::int64_t incomplete = experience.frames.stack + experience.replay.n_step - 1;
  const std::int64_t environments = experience.environments;
  require((experience.replay.capacity / environments - incomplete) * environments >
              experience.batch_size,
          "a replay.capacity of {} never holds more than a batch_size of {}, so nothing would be "
          "learnt",
          experience.replay.capacity, experience.batch_size);
  require(settings.target.min <= settings.target.max, "target.min is above target.max");

  // An update is about four such passes: the target's, the network's own, and two to go back.
  const double work = 4 * cost.multiply_adds * experience.batch_size;
  kernels::OpenedDevice opened = kernels::open_device(settings.compute, work);
  const auto available = static_cast<double>(opened.device->available_memory());
  require(cost.bytes <= available,
          "this network needs {} at a batch_size of {}, but {} has {} free",
          format_bytes(cost.bytes), experience.batch_size, opened.device->name(),
          format_bytes(available));
  return opened;
}

}  // namespace

Learner::Learner(const ObservationSpace& observations, const ActionSpace& actions,
                 const LearnerSettings& settings, NetworkCost cost)
    : settings_(settings),
      opened_(open_with_room(settings, cost)),
      experience_(device(), observations, actions, settings.experience),
      statistics_(device(), 1),
      restarted_(environments()),
      rivalry_(environments(), agent_count(actions)) {}

void Learner::record(int period) {
  device().reserve([&] { evaluate(experience_.batch().rows); });
  if (experience_.has_judge()) {
    selection_ = device().record([&] { experience_.select(); });
    record_burst(1, period);
    return;
  }
  // A step of every environment crosses `learn_every` one of two numbers of times.
  std::set<std::int64_t, std::greater<>> lengths = {1};
  for (const int slack : {0, settings_.learn_every - 1}) {
    const std::int64_t due =
        std::int64_t{settings_.updates} * ((environments() + slack) / settings_.learn_every);
    lengths.insert({std::min(due, max_burst), due % max_burst});
  }
  lengths.erase(0);
  for (const std::int64_t length : lengths) record_burst(length, period);
}

void Learner::record_burst(std::int64_t updates, int period) {
  Burst& burst = bursts_.emplace_back(Burst{updates, {}});
  for (int first = 0; first < period; ++first) {
    burst.from_phase.push_back(device().record([&] {
      for (std::int64_t i = first; i < first + updates; ++i) {
        if (!selection_) experience_.select();
        experience_.gather();
        update(static_cast<int>(i % period));
        experience_.update_priorities();
      }
    }));
  }
}

void Learner::check_acting(std::span<const Observation> observations, std::size_t actions,
                           Exploration exploration) {
  expect_whole();
  expect_one_each(observations.size(), "observations");
  expect_one_each(actions, "actions");
  for (const Observation& observation : observations) experience_.recorder().check(observation);
  const double epsilon = exploration.epsilon.value_or(0);
  require(epsilon >= 0 && epsilon <= 1, "epsilon must be from 0 to 1, not {}", epsilon);
}

void Learner::notice_restarts(std::span<const Observation> observations) {
  for (int i = 0; i < environments(); ++i) {
    if (restarted_[i] != 0 || !experience_.recorder().abandons(i, observations[i])) continue;
    restarted_[i] = 1;
    end_episode(i);
  }
}

void Learner::step(std::span<const Transition> transitions) {
  expect_whole();
  expect_one_each(transitions.size(), "transitions");
  for (const Transition& transition : transitions) {
    if (!transition.skipped) experience_.recorder().check(transition);
  }

  const Counts before = counts_;
  for (int i = 0; i < environments(); ++i) {
    if (transitions[i].skipped) continue;
    observe(i, transitions[i]);
    watch_rewards(i, transitions[i].rewards);
    const bool abandoned = experience_.add(i, transitions[i]);
    const bool ended = transitions[i].terminated || transitions[i].truncated;
    if (ended || (abandoned && restarted_[i] == 0)) end_episode(i);
    restarted_[i] = 0;
    ++counts_.steps;
    counts_.episodes += (abandoned ? 1 : 0) + (ended ? 1 : 0);
  }
  const std::int64_t due = crossings(before.steps, counts_.steps, settings_.learn_every);
  if (due > 0 && counts_.steps >= replay_start_ + settings_.learning_starts &&
      experience_.size() > settings_.experience.batch_size) {
    learn(due * settings_.updates);
  }

  // An interval in updates is kept by the device, within Adam's pass.
  const TargetSettings& target = settings_.target;
  if (target.unit == Unit::updates) return;
  const std::int64_t now = count_of(target.unit, counts_);
  const std::int64_t syncs = crossings(std::exchange(target_clock_, now), now, target.every);
  if (syncs > 0) update_target(syncs == 1 ? target.tau : 1 - std::pow(1 - target.tau, syncs));
}

void Learner::learn(std::int64_t updates) {
  expect_whole();
  require(experience_.size() > 0, "there is no complete transition to learn from yet");
  follow_schedules();
  experience_.sampler().follow_schedule(counts_);
  experience_.commit([this](int rows) { evaluate(rows); });
  for (const Burst& burst : bursts_) {
    for (; updates >= burst.updates; updates -= burst.updates) {
      if (selection_) {
        selection_->launch();
        experience_.judge_goals();
      }
      burst.from_phase[counts_.updates % burst.from_phase.size()]->launch();
      counts_.updates += burst.updates;
      has_batch_ = true;
    }
  }
}

void Learner::update_target(double tau) {
  require(tau >= 0 && tau <= 1, "tau must be from 0 to 1, not {}", tau);
  blend_targets(static_cast<float>(tau));
}

Statistics Learner::stats() {
  const kernels::LossStatistics latest = statistics_.get();
  return {.loss = latest.loss,
          .q = latest.q,
          .td_error = latest.td_error,
          .loss_sum = latest.loss_sum,
          .rejected_priorities = experience_.sampler().rejected_priorities()};
}

void visit_counts(const Archive& archive, Counts& counts) {
  archive.number("steps", counts.steps);
  archive.number("updates", counts.updates);
  archive.number("episodes", counts.episodes);
}

bool Learner::visit(const Archive& archive, bool with_replay) {
  expect_whole();
  half_loaded_ = archive.loading();
  has_batch_ = has_batch_ && !archive.loading();
  visit_counts(archive.in("counts"), counts_);
  archive.number("counts.target_clock", target_clock_);
  archive.number("counts.replay_start", replay_start_);
  archive.array("exploration.restarted", restarted_);
  visit_algorithm(archive);
  visit_on_host(statistics_, [part = archive.in("statistics")](kernels::LossStatistics& latest) {
    part.number("loss", latest.loss);
    part.number("q", latest.q);
    part.number("td_error", latest.td_error);
    part.number("loss_sum", latest.loss_sum);
  });
  with_replay = experience_.visit(archive.in("replay"), with_replay);
  if (archive.loading() && !with_replay) replay_start_ = counts_.steps;
  half_loaded_ = false;
  return with_replay;
}

void Learner::expect_whole() const {
  require(!half_loaded_, "this agent holds part of a checkpoint that was refused: make a new one");
}

std::string Learner::describe_device() const {
  const std::string text = kernels::describe(device(), settings_.compute.precision);
  return opened_.note.empty() ? text : fmt::format("{}, because {}", text, opened_.note);
}

void Learner::expect_one_each(std::size_t count, const char* things) const {
  require(count == static_cast<std::size_t>(environments()),
          "this agent was made for {} environments, but got {} {}", environments(), count, things);
}

}  // namespace qflint
