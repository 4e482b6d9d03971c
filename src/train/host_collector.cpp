#include "train/host_collector.h"

#include <new>
#include <utility>

#include "agents/single_learner.h"
#include "core/observation_copy.h"
#include "envs/env_list.h"

namespace qflint {

HostCollector::HostCollector(VectorEnv& envs, std::int64_t seed)
    : envs_(envs),
      seed_(seed),
      space_(envs.observation_space()),
      team_size_(team_size(envs)),
      has_one_choice_(host_of(envs) != nullptr && !envs.action_space().continuous()),
      step_(space_, envs.action_space(), envs.size()),
      acted_on_(space_, envs.action_space(), envs.size()),
      observations_(envs.size()),
      actions_(envs.size()),
      transitions_(envs.size()),
      episodes_(envs.size()),
      tally_(team_size_) {
  for (EpisodeTotals& episode : episodes_) episode.returns.reserve(team_size_);
  start(0);
}

void HostCollector::start(std::int64_t steps) {
  envs_.reset(environment_seeds(seed_, envs_.size(), steps), step_.observations);
  for (EpisodeTotals& episode : episodes_) episode.clear();
}

void HostCollector::step(Learner& learner, const Lap& lap) {
  learner.step(collect(learner, lap), lap);
}

std::span<const Transition> HostCollector::collect(Learner& learner, const Lap& lap) {
  const int size = static_cast<int>(actions_.size());
  // Construct each in place: copying a temporary that was only just written would stall the CPU.
  for (int i = 0; i < size; ++i) new (&observations_[i]) Observation(step_.observations[i]);
  learner.act(observations_, actions_, {});
  if (lap) lap(Phase::acting);

  between_steps_ = false;
  std::swap(acted_on_, step_.observations);
  step_and_read(envs_, actions_, step_, [&] {
    for (int i = 0; i < size; ++i) read_step(learner, i);
  });
  between_steps_ = true;
  if (lap) lap(Phase::environment);
  return transitions_;
}

void HostCollector::read_step(Learner& learner, int i) {
  const Step step = step_of(step_, i);
  new (&transitions_[i]) Transition{observations_[i], actions_[i],       step.reward,
                                    step.observation, step.terminated,   step.truncated,
                                    step.rewards,     step.terminations, step_.skipped[i] != 0};
  EpisodeTotals& episode = episodes_[i];
  if (transitions_[i].skipped) return episode.clear();
  if (has_one_choice_) learner.first().watch_rewards(i, std::exchange(transitions_[i].rewards, {}));
  episode.add(step);
  if (step.terminated || step.truncated) tally_.take(episode, envs_.score(i, episode.returns));
}

std::optional<Score> HostCollector::take_score() {
  return std::exchange(tally_, Tally(team_size_)).score();
}

CollectorState HostCollector::save_state() {
  CollectorState state = {.environments = {}, .restorable = between_steps_, .tally = tally_};
  for (int i = 0; i < envs_.size(); ++i) {
    const Observation latest = step_.observations[i];
    std::optional<std::string> own = envs_.save_state(i);
    state.restorable = state.restorable && own.has_value();
    state.environments.push_back({.state = std::move(own).value_or(""),
                                  .observation = to_bytes(latest, space_),
                                  .mask = {latest.mask().begin(), latest.mask().end()},
                                  .returns = episodes_[i].returns,
                                  .length = episodes_[i].length,
                                  .invalid = episodes_[i].invalid.value_or(-1)});
  }
  return state;
}

void HostCollector::restore_sums(const CollectorState& state) {
  tally_ = state.whole_tally(space_.goal.has_value());
}

void HostCollector::restore_environments(const CollectorState& state) {
  auto* list = dynamic_cast<EnvList*>(&envs_);
  for (int i = 0; i < envs_.size(); ++i) {
    const CollectorState::Environment& saved = state.environments[i];
    ObservationCopy copy;
    step_.observations.set(i, copy.restore(saved.observation, saved.mask, space_));
    qflint::check(step_.observations[i], space_);
    require(!saved.ended || list != nullptr, "they were saved between two episodes");
    envs_.restore_state(i, saved.state);
    if (saved.ended) step_.observations.set(i, (*list)[i].reset({}));
    episodes_[i].returns = saved.returns;
    episodes_[i].length = saved.length;
    if (saved.invalid >= 0) episodes_[i].invalid = saved.invalid;
  }
}

}  // namespace qflint
