#include "train/trainer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "agents/checkpoint.h"
#include "agents/single_learner.h"
#include "core/declarations.h"
#include "core/require.h"
#include "core/schedule.h"
#include "core/space.h"
#include "io/toml.h"
#include "policy/model.h"
#include "train/declare.h"
#include "train/foresight.h"

namespace qflint {
namespace {

/// How often a run reports its progress, and its ranks agree on whether to stop.
constexpr double tick_seconds = 0.1;

/// Reading the loss waits for the device, so it is not done after every update.
constexpr std::int64_t updates_between_checks = 32;

/// How long an evaluation may continue after the run has been asked to stop.
constexpr double seconds_of_grace = 3;

/// The first release's checkpoints do not record their precision, but its config.toml does.
std::optional<std::string> change_of_precision(const std::filesystem::path& folder,
                                               const Agent& agent) {
  if (!exists(folder / RunFolder::config_file)) return {};
  AgentSettings settings = Learner::of(agent).config().settings;
  const Value now = declare(compute_of(settings)).write();
  try {
    const Value before = read_toml(folder / RunFolder::config_file);
    for (const char* key : {"precision", "vendor"}) {
      const Value* old = before.find(key);
      if (old != nullptr && to_string(*old) != to_string(*now.find(key))) {
        return fmt::format("{} was {:.20}", key, to_string(*old));
      }
    }
    return {};
  } catch (const InputError&) {
    return "its precision is not known";
  }
}

const TrainSettings& note_spaces(TrainSettings& settings, const Hosted* host) {
  std::string note = host != nullptr ? host->spaces_note() : "";
  if (!note.empty()) settings.notes[spaces_note_key] = std::move(note);
  return settings;
}

}  // namespace

Trainer::Environments Trainer::Environments::from(const EnvFactory& make_env, int count) {
  return {make_envs(make_env, count), make_envs(make_env, 1)};
}

Trainer::Trainer(Agent& agent, const EnvFactory& make_env, const TrainSettings& settings,
                 const std::filesystem::path& base)
    : Trainer(agent, Environments::from(make_env, agent.environments()), settings, base) {}

Trainer::Trainer(Agent& agent, Environments envs, const TrainSettings& settings,
                 const std::filesystem::path& base)
    : agent_(agent),
      settings_(checked(settings)),
      envs_(std::move(envs)),
      learner_(Learner::share(agent)),
      collector_(make_collector(agent, *envs_.training, settings.seed)),
      task_(task_of(host_of(*envs_.training), settings_)),
      unsavable_(
          foresee_policy_file(agent.policy(), note_spaces(settings_, host_of(*envs_.evaluation)))),
      ranks_(learner_->config().sharing ? learner_->config().sharing->ranks : nullptr),
      folder_(agree_on_settings(), base),
      state_{.progress = {agent.counts()},
             .settled = agent.counts(),
             .logged_updates = agent.counts().updates,
             .logged_loss_sum = agent.stats().loss_sum,
             .best_episodes = evaluation_episodes()} {
  warn(unsavable_);
  if (agree_on_the_folder()) load_checkpoint();
  latest_sound_ = agent.counts();
}

void Trainer::write_config(const std::string& toml) {
  if (!settings_.folder.empty()) warn(foresee_config_file(toml));
  folder_.write_config(toml);
}

TrainResult Trainer::run(const Listeners& listeners) {
  listeners_ = listeners;
  start_ = std::chrono::steady_clock::now();
  Progress& progress = state_.progress;
  open_folder();
  warn_of_an_idle_call();
  pass_on_warnings();
  if (!progress.warnings.empty())
    reported_seconds_ = -1;  // So that `report` is called before the first step.

  for (bool wanted = tick(0);;) {
    const Wishes wishes = agree_on({!wanted, checkpoint_due()});
    const bool closing = wishes.end || progress.counts.steps >= settings_.steps;
    if (closing || wishes.checkpoint) save_checkpoint();
    const std::optional<Metrics> row = settle(closing);
    wanted = !(row && listeners.on_row && !listeners.on_row(*row)) && !stopped_seconds_;
    if (row) wanted = !agree_on({.end = !wanted}).end;
    if (closing || (progress.best && progress.best->return_mean >= settings_.evaluation.stop_at))
      break;
    if (!wanted) continue;
    step();
    wanted = tick(progress.seconds);
  }
  save_checkpoint();
  close();
  return {progress, state_.best_policy.value()};
}

/// Ensures that the final and the best policies have scores, and reports the final warnings.
void Trainer::close() {
  Progress& progress = state_.progress;
  checked_statistics();
  learner_->compare_with_ranks(true);
  if (evaluated_steps_ != progress.counts.steps) evaluate_and_keep_best();
  if (!progress.best) {
    state_.best_policy = checked_policy();
    progress.best = unfinished_score_;
    folder_.save_best(*state_.best_policy);
    warn(Warning{"unfinished_evaluation",
                 "the run was stopped before any evaluation had finished, so its score is of part "
                 "of one. Resume the run, or evaluate its policy"});
  }
  if (evaluated_steps_ == progress.counts.steps) progress.final = latest_score_;
  if (!stopped_seconds_) {  // These warnings assume a finished run, not one stopped early.
    for (const Warning& warning : Learner::of(agent_).examine(first_counts_)) warn(warning);
    warn_of_still_weights();
  }
  pass_on_warnings();
  progress.seconds = seconds();
}

bool Trainer::tick(double now) {
  if (stopped_seconds_ || now < reported_seconds_ + tick_seconds) return !stopped_seconds_;
  reported_seconds_ = now;
  state_.progress.seconds = seconds();
  folder_.confirm();
  if (listeners_.report && collector_->runs_ahead()) checked_statistics();
  pass_on_warnings();
  if (listeners_.report && !listeners_.report(state_.progress)) stopped_seconds_ = seconds();
  return !stopped_seconds_;
}

void Trainer::load_checkpoint() {
  const Checkpoint checkpoint(checkpoint_path(), ranks_);
  checkpoint.check_fit(agent_);
  CollectorState collected = {std::vector<CollectorState::Environment>(agent_.environments())};
  checkpoint.read([&](const Archive& archive) {
    require(checkpoint.has_run(), "it holds an agent, but no run");
    warn(compare_tasks(checkpoint, host_of(*envs_.training), settings_));
    state_.visit(archive.in("run"), agent_.policy());
    collected.visit(archive.in("run.environments"));
  });
  std::vector<std::string> inexact = checkpoint.restore(agent_);
  Progress& progress = state_.progress;
  progress.counts = agent_.counts();
  if (!checkpoint.note(arithmetic_note_key)) {
    if (const auto why = change_of_precision(folder_.path(), agent_)) inexact.push_back(*why);
  }
  if (const auto why = collector_->restore_state(collected, progress.counts.steps))
    inexact.push_back(*why);

  resumed_inexactly_ = !inexact.empty();
  if (state_.inexact_at < 0 && resumed_inexactly_) state_.inexact_at = progress.counts.steps;
  if (state_.inexact_at >= 0 && !resumed_inexactly_) {
    inexact.push_back(
        fmt::format("an earlier resume, at step {}, was not exact", state_.inexact_at));
  }
  progress.inexact = fmt::to_string(fmt::join(inexact, "; "));
  saved_steps_ = progress.counts.steps;
  earlier_seconds_ = saved_seconds_ = reported_seconds_ = progress.seconds;
}

void Trainer::save_checkpoint() {
  if (settings_.folder.empty() || saved_steps_ == state_.progress.counts.steps) return;
  checked_statistics();
  const Policy policy = checked_policy();
  CollectorState collected = collector_->save_state();
  const auto pinned = folder_.pin();
  folder_.sync();
  SaveOptions options = {settings_.checkpoint.replay, settings_.notes};
  options.notes[task_note_key] = to_note(task_);
  qflint::save_checkpoint(agent_, checkpoint_path(), options, [&](const Archive& archive) {
    state_.visit(archive.in("run"), policy);
    collected.visit(archive.in("run.environments"));
  });
  saved_steps_ = state_.progress.counts.steps;
  saved_seconds_ = seconds();
}

bool Trainer::checkpoint_due() const {
  const CheckpointSettings& checkpoint = settings_.checkpoint;
  return due(checkpoint.every) ||
         (checkpoint.seconds > 0 && state_.progress.seconds >= saved_seconds_ + checkpoint.seconds);
}

/// Makes the other files agree with the checkpoint.
void Trainer::open_folder() {
  latest_sound_policy_ = checked_policy();
  first_counts_ = agent_.counts();
  first_weights_ = model_of(*latest_sound_policy_)->block();
  save_checkpoint();
  folder_.open_at(
      state_.logged_steps, state_.settled.steps,
      TeamColumns{team_size(*envs_.training), envs_.training->observation_space().names},
      agent_.diagnostics());
  warn(foresee_last_checkpoint(agent_, settings_, folder_.checkpoint_path()));
  if (!folder_.has_checkpoint()) return;
  const std::optional<Policy> found = folder_.read_best();
  if (found && would_lose(*found)) folder_.set_best_aside();
  if (state_.best_policy) folder_.save_best(*state_.best_policy);
}

/// Whether resuming would lose the folder's best policy, which may be newer than the checkpoint. An
/// exact resume finds it again, unless it won only in the run's closing evaluation.
bool Trainer::would_lose(const Policy& policy) const {
  const auto is = [&](const Policy& other) {
    return model_of(policy)->block() == model_of(other)->block() &&
           model_of(policy)->normalisation == model_of(other)->normalisation &&
           model_of(policy)->log_std == model_of(other)->log_std;
  };
  if (state_.best_policy && is(*state_.best_policy)) return false;
  if (!is(agent_.policy())) return resumed_inexactly_;
  return state_.progress.counts.steps < settings_.steps && !due(settings_.evaluation.every);
}

void Trainer::follow_agent() {
  if (&Learner::of(agent_) == learner_.get()) return;
  if (collector_->runs_ahead()) {
    const CollectorState state = collector_->save_state();
    collector_ = make_collector(agent_, *envs_.training, settings_.seed);
    collector_->restore_state(state, learner_->first().counts().steps);
  }
  learner_ = Learner::share(agent_);
}

void Trainer::step() {
  Progress& progress = state_.progress;
  follow_agent();
  try {
    collector_->step(*learner_, {});
  } catch (const InputError& error) {
    checked_statistics();  // A diverged actor's actions are refused, so check for divergence first.
    checked_policy();
    refuse("after step {}: {}", progress.counts.steps, error.what());
  }
  progress.counts = learner_->first().core().counters.on_host;
  progress.seconds = seconds();
  // A collector that runs ahead is read only for a row or a report. But `log_every = 0` needs its
  // episode count after every step.
  if (collector_->runs_ahead()
          ? settings_.log_every == 0
          : progress.counts.updates >= latest_sound_.updates + updates_between_checks) {
    checked_statistics();
  }
}

std::optional<Metrics> Trainer::settle(bool closing) {
  const Counts& counts = state_.progress.counts;
  const bool news = state_.settled.steps < counts.steps || !state_.progress.best;
  const bool evaluation_due = (closing && news) || due(settings_.evaluation.every);
  const bool log_due = settings_.log_every > 0 ? due(settings_.log_every)
                                               : counts.episodes > state_.settled.episodes;
  std::optional<Metrics> row;
  if (evaluation_due || log_due) row = log(evaluation_due);
  if (due(settings_.snapshots.every)) folder_.save_snapshot(checked_policy(), counts.steps);
  const bool knows_episodes = row || settings_.log_every == 0;
  state_.settled = {counts.steps, counts.updates,
                    knows_episodes ? counts.episodes : state_.settled.episodes};
  return row;
}

bool Trainer::due(std::int64_t every) const {
  return crossings(state_.settled.steps, state_.progress.counts.steps, every) > 0;
}

/// The evaluation runs first and changes no running sums, so a checkpoint can be saved during it.
Metrics Trainer::log(bool with_evaluation) {
  const Counts& counts = state_.progress.counts;
  const Statistics statistics = checked_statistics();
  Metrics row = {counts, seconds(), {}, {}, {}, agent_.exploration(), {}, agent_.diagnostics()};
  if (with_evaluation) row.evaluation = evaluate_and_keep_best();
  row.training = collector_->take_score();
  if (counts.updates > state_.logged_updates) {
    row.loss = (statistics.loss_sum - state_.logged_loss_sum) /
               static_cast<double>(counts.updates - state_.logged_updates);
    row.q = statistics.q;
  }
  join_rows(row);
  state_.logged_steps = counts.steps;
  state_.logged_updates = counts.updates;
  state_.logged_loss_sum = statistics.loss_sum;
  if (row.training) state_.progress.training = row.training;
  if (!state_.best_policy && !settings_.folder.empty()) latest_sound_policy_ = checked_policy();
  folder_.write(row);
  return row;
}

/// Every evaluation plays the same episodes, so that policies are compared on equal terms.
Episodes Trainer::evaluation_episodes() const {
  return {settings_.evaluation.episodes,
          environment_seed(settings_.seed, agent_.environments() * learner_->config().rank_count()),
          settings_.evaluation.max_steps};
}

std::optional<Score> Trainer::evaluate_and_keep_best() {
  std::optional<Score>& best = state_.progress.best;
  if (best && state_.best_episodes != evaluation_episodes()) {  // A resume has changed them.
    const std::optional<Score> again = shared_score_of(state_.best_policy.value());
    if (!again) return {};
    best = again;
  }
  state_.best_episodes = evaluation_episodes();

  Policy policy = checked_policy();
  std::optional<Score> score = shared_score_of(policy);
  if (!score) return {};
  evaluated_steps_ = state_.progress.counts.steps;
  latest_score_ = *score;
  if (!best || score->return_mean >= best->return_mean) {
    folder_.save_best(policy);
    best = score;
    state_.best_policy = std::move(policy);
  }
  warn_of_still_weights();
  return score;
}

std::optional<Score> Trainer::score_of(const Policy& policy) {
  if (unfinished_score_) return {};
  bool given_up = false;
  double met_seconds = seconds();
  Score score = play_batched(policy, *envs_.evaluation, evaluation_episodes(), [&] {
    const double now = seconds();
    tick(now);
    if (ranks_ && now >= met_seconds + tick_seconds) {
      met_seconds = now;
      meet_in_evaluation(true);
    }
    if (!stopped_seconds_) return true;
    if (!ranks_) save_checkpoint();
    given_up = now > stopped_seconds_.value() + seconds_of_grace;
    return !given_up;
  });
  for (const Warning& warning :
       warnings_on(score, settings_.evaluation.max_steps, host_of(*envs_.evaluation)))
    warn(warning);
  if (!given_up) return score;
  unfinished_score_ = score;
  return {};
}

Statistics Trainer::checked_statistics() {
  follow_agent();
  collector_->check();
  state_.progress.counts = agent_.counts();
  const Statistics statistics = agent_.stats();
  if (!std::isfinite(statistics.loss_sum)) {
    diverged(fmt::format("the loss was finite at step {}, and is now {}", latest_sound_.steps,
                         std::abs(statistics.loss_sum)));
  }
  latest_sound_ = agent_.counts();
  return statistics;
}

Policy Trainer::checked_policy() {
  Policy policy = agent_.policy();
  if (model_of(policy)->finite()) return policy;
  for (const Tensor& tensor : model_of(policy)->tensors()) {
    if (!all_finite(tensor.values))
      diverged(fmt::format("the policy's {} is not finite", tensor.name));
  }
  return policy;
}

void Trainer::diverged(std::string_view cause) {
  const char* kept = "";
  if (!folder_.path().empty() && latest_sound_policy_) {
    if (!state_.best_policy) folder_.save_best(*latest_sound_policy_);
    kept = state_.best_policy ? ". The best policy so far is kept"
                              : ". The last finite policy is kept, though it was never evaluated";
  }
  fail("learning diverged by step {}: {}. Try a lower learning rate{}", agent_.counts().steps,
       cause, kept);
}

double Trainer::seconds() const {
  return earlier_seconds_ +
         std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

TrainResult train(Agent& agent, const EnvFactory& make_env, const TrainSettings& settings,
                  const std::function<bool(const Progress&)>& report) {
  return Trainer(agent, make_env, settings).run({report});
}

TrainResult train_batched(Agent& agent, VectorEnv& envs, VectorEnv& evaluation_envs,
                          const TrainSettings& settings,
                          const std::function<bool(const Progress&)>& report) {
  require(
      &envs != &evaluation_envs,
      "evaluations would cut the training's episodes short: give them environments of their own");
  const auto borrowed = [](VectorEnv& some) {
    return std::shared_ptr<VectorEnv>(&some, [](VectorEnv*) {});
  };
  return Trainer(agent, {borrowed(envs), borrowed(evaluation_envs)}, settings).run({report});
}

}  // namespace qflint
