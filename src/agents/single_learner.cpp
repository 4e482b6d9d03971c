#include "agents/single_learner.h"

#include <utility>

#include "core/require.h"
#include "core/space.h"
#include "kernels/math/explore.h"
#include "nn/state.h"

namespace qflint {

using kernels::StepFlag;

SingleLearner::SingleLearner(std::unique_ptr<AgentCore> core, std::unique_ptr<Loop> loop)
    : core_(std::move(core)),
      loop_(std::move(loop)),
      actor_(algorithm().actor()),
      counts_(core_->counters.on_host),
      recorder_(device(), loop_->shape(), config().observations, config().actions, core_->frames,
                environments()),
      rivalry_(environments(), agent_count(config().actions)),
      restarted_(environments()),
      drew_masked_(environments()) {
  const auto choose = [&] { actor_.choose(actor_.batch().flags(), actor_.batch().rates()); };
  random_choice_ = device().record(choose);
  choice_ = device().record([&] {
    actor_.forward(actor_.batch().rates(), actor_.looking(actor_.batch().starts()));
    choose();
  });
  const kernels::StepBatch steps = recorder_.steps();
  const auto observe = [&] {
    if (actor_.is_recurrent()) actor_.forward(nullptr, actor_.advancing(steps.flags));
    actor_.observe(steps.flags);
  };
  round_ = loop_->record_for_host(observe, steps);
  if (config().ranks() == nullptr) return;
  for (const Learnt& some : algorithm().learnt()) {
    std::vector<float> block = some.parameters->download();
    config().ranks()->broadcast("first weights", std::as_writable_bytes(std::span(block)));
    some.parameters->assign(block);
  }
}

void SingleLearner::act(std::span<const Observation> observations, std::span<Action> actions,
                        Exploration exploration) {
  require_fully_loaded();
  expect_one_each(observations.size(), "observations");
  expect_one_each(actions.size(), "actions");
  for (const Observation& observation : observations) recorder_.check(observation);
  const double epsilon = exploration.epsilon.value_or(0);
  require(epsilon >= 0 && epsilon <= 1, "epsilon must be from 0 to 1, not {}", epsilon);
  require(epsilon == 0 || !actor_.is_on_policy(),
          "this agent learns from its own policy's samples, so it takes no epsilon");
  recall();

  kernels::ExplorationRates rates;
  if (exploration.explore) {
    rates = rates_at(actor_.schedule(), counts_);
    rates.epsilon = exploration.epsilon.value_or(rates.epsilon);
  }
  if (actor_.has_lasting_noise() && rates.epsilon + rates.noise_scale > 0)
    notice_restarts(observations);

  ActingBatch& batch = actor_.batch();
  for (int i = 0; i < environments(); ++i) {
    if (rates.epsilon < 1) batch.set_stack(i, recorder_.stack_at(i, observations[i]));
    if (actor_.is_recurrent()) batch.set_start(i, !recorder_.continues(i, observations[i]));
    batch.set_mask(i, observations[i].mask());
    if (exploration.explore && actor_.is_on_policy())
      drew_masked_[i] = observations[i].mask().empty() ? 0 : 1;
  }
  batch.upload(rates);
  (rates.epsilon < 1 ? choice_ : random_choice_)->launch();
  batch.download(actions);
  loop_->catch_up();
}

void SingleLearner::notice_restarts(std::span<const Observation> observations) {
  for (int i = 0; i < environments(); ++i) {
    if (restarted_[i] != 0 || !recorder_.abandons(i, observations[i])) continue;
    restarted_[i] = 1;
    actor_.batch().set_restart(i, true);
  }
}

void SingleLearner::step(std::span<const Transition> transitions, const Lap& lap) {
  check(transitions);
  take(transitions, lap);
}

void SingleLearner::check(std::span<const Transition> transitions) const {
  require_fully_loaded();
  expect_one_each(transitions.size(), "transitions");
  for (int i = 0; i < environments(); ++i) {
    if (transitions[i].skipped) continue;
    recorder_.check(transitions[i]);
    require(drew_masked_[i] == 0 || !transitions[i].observation.mask().empty(),
            "the action was drawn under a mask, so its step needs that mask too");
  }
}

void SingleLearner::take(std::span<const Transition> transitions, const Lap& lap,
                         const Counts* of_team) {
  recall();
  loop_->catch_up();

  ActingBatch& batch = actor_.batch();
  const bool observes = actor_.observes() || actor_.is_recurrent();
  Counts added;
  for (int i = 0; i < environments(); ++i) {
    const Transition& transition = transitions[i];
    if (observes && !transition.skipped)
      batch.set_stack(i, recorder_.stack_at(i, transition.observation));
    const bool abandoned = recorder_.add(i, transition, i);
    if (transition.skipped) continue;
    watch(i, transition);
    const bool ended = transition.terminated || transition.truncated;
    if (ended || (abandoned && restarted_[i] == 0)) batch.set_restart(i, true);
    restarted_[i] = 0;
    ++added.steps;
    added.episodes += (abandoned ? 1 : 0) + (ended ? 1 : 0);
  }
  bool any = added.steps > 0;
  if (of_team != nullptr) added = *of_team;
  if (Ranks* ranks = config().ranks()) {
    const auto [steps, episodes, takers] =
        ranks->sums<3>("steps", {added.steps, added.episodes, any ? 1 : 0});
    added = {.steps = steps, .episodes = episodes};
    any = takers > 0;
  }
  counts_.steps += added.steps;
  counts_.episodes += added.episodes;
  if (observes) batch.upload_stacks();
  recorder_.upload();
  core_->counters.publish();
  round_->run(any ? static_cast<int>(added.steps) : 0, lap);
  compare_with_ranks(false);
}

void SingleLearner::compare_with_ranks(bool now) {
  constexpr std::int64_t updates_between = 1024;
  Ranks* ranks = config().ranks();
  if (ranks == nullptr || (!now && counts_.updates < compared_updates_ + updates_between)) return;
  compared_updates_ = counts_.updates;
  std::size_t hash = 0;
  for (const Learnt& some : algorithm().learnt())
    hash = 1021 * hash + some.parameters->fingerprint();
  if (const int odd = ranks->first_to_differ("weights", static_cast<std::int64_t>(hash))) {
    fail(
        "after {} updates, the weights of rank {} are not those of rank 0. Only updates may change "
        "them, unless every rank sets the same",
        counts_.updates, odd);
  }
}

void SingleLearner::watch(int environment, const Transition& transition) {
  if (all_took_part(transition)) watch_rewards(environment, transition.rewards);
  loop_->watch(transition);
}

void SingleLearner::learn(std::int64_t updates) {
  require_fully_loaded();
  loop_->learn(updates);
  compare_with_ranks(false);
}

void SingleLearner::add_demonstrations(std::span<const Transition> transitions) {
  require_fully_loaded();
  Ranks* ranks = config().ranks();
  require(
      ranks == nullptr || ranks->first_to_differ("demonstrations", std::ssize(transitions)) == 0,
      "each rank must add the same number of demonstrations");
  loop_->add_demonstrations(transitions);
}

void SingleLearner::update_target(float tau) {
  require_fully_loaded();
  loop_->update_target(tau);
}

Policy SingleLearner::policy() {
  require_fully_loaded();
  return algorithm().policy();
}

void SingleLearner::set_weights(const Policy& policy) {
  require_fully_loaded();
  loop_->catch_up();
  algorithm().set_weights(policy);
}

int SingleLearner::lend(std::span<const float> latest, std::span<std::uint8_t> flags,
                        std::function<void()> recall) {
  require_fully_loaded();
  this->recall();
  loop_->catch_up();
  int cut = 0;
  const std::size_t size = config().observations.size();
  for (int i = 0; i < environments(); ++i) {
    const bool open = recorder_.is_open(i);
    const bool follows = open && (flags[i] & StepFlag::ended) == 0 &&
                         !recorder_.abandons(i, latest.subspan(i * size, size));
    if (!follows) flags[i] |= StepFlag::unrelated;
    cut += open && !follows ? 1 : 0;
    restarted_[i] = 0;
  }
  core_->counters.publish();
  recall_ = std::move(recall);
  return cut;
}

void SingleLearner::take_back(std::span<const float> latest, std::span<const std::uint8_t> flags) {
  const std::size_t size = config().observations.size();
  for (int i = 0; i < environments(); ++i) {
    const bool ended = (flags[i] & StepFlag::ended) != 0;
    recorder_.stand_at(i, latest.subspan(i * size, size), !ended);
    actor_.batch().set_restart(i, ended);
  }
  counts_.episodes = core_->counters.on_device.get().episodes;
}

void SingleLearner::recall() {
  if (recall_) std::exchange(recall_, nullptr)();
}

const Counts& SingleLearner::counts() {
  recall();
  return counts_;
}

Recorder& SingleLearner::recorder() {
  recall();
  return recorder_;
}

double SingleLearner::exploration() {
  return algorithm().exploration(rates_at(actor_.schedule(), counts()));
}

Statistics SingleLearner::stats() {
  const kernels::LossStatistics latest = core_->statistics.get();
  return {.loss = latest.loss,
          .q = latest.q,
          .td_error = latest.td_error,
          .loss_sum = latest.loss_sum,
          .rejected_priorities = loop_->rejected_priorities()};
}

bool SingleLearner::visit(const Archive& archive, bool with_replay) {
  require_fully_loaded();
  recall();
  half_loaded_ = archive.loading();
  visit_counts(archive.in("counts"), counts_);
  core_->counters.publish();
  archive.array("exploration.restarted", restarted_);
  algorithm().visit(archive);
  actor_.visit(archive.in("exploration"));
  if (actor_.is_recurrent()) visit_floats(archive, "recurrent_states", actor_.states());
  for (int i = 0; i < environments(); ++i) actor_.batch().set_restart(i, false);
  visit_on_host(core_->statistics,
                [part = archive.in("statistics")](kernels::LossStatistics& latest) {
                  part.number("loss", latest.loss);
                  part.number("q", latest.q);
                  part.number("td_error", latest.td_error);
                  part.number("loss_sum", latest.loss_sum);
                });
  with_replay = loop_->visit(archive, with_replay, recorder_);
  half_loaded_ = false;
  return with_replay;
}

std::vector<Warning> SingleLearner::noticed() const {
  std::vector<Warning> found = loop_->noticed();
  if (const std::optional<Warning> warning = warning_of_rivals()) found.push_back(*warning);
  return found;
}

std::vector<Warning> SingleLearner::examine(const Counts& start) {
  std::vector<Warning> found;
  if (const std::optional<Warning> warning = warning_of_rivals()) found.push_back(*warning);
  loop_->examine(start, found);
  return found;
}

std::optional<Warning> SingleLearner::warning_of_rivals() const {
  const std::optional<int> rival = rivalry_.rival();
  if (!rival || algorithm().cure_for_rivals() == nullptr) return {};
  return warning_of_rival(*rival, algorithm().cure_for_rivals());
}

void SingleLearner::require_fully_loaded() const {
  require(!half_loaded_, "this agent holds part of a checkpoint that was refused: make a new one");
}

std::string SingleLearner::describe_device() const {
  AgentSettings settings = config().settings;
  std::string text = kernels::describe(device(), compute_of(settings).precision);
  const std::string& note = core_->opened.note;
  if (config().sharing) text += fmt::format(" in each of {} ranks", config().rank_count());
  return note.empty() ? text : fmt::format("{}, because {}", text, note);
}

}  // namespace qflint
