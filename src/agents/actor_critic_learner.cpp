#include "agents/actor_critic_learner.h"

#include <utility>

#include "agents/declare.h"
#include "core/require.h"
#include "core/schedule.h"
#include "core/space.h"
#include "nn/state.h"
#include "nn/weights.h"

namespace qflint {
namespace {

using Algorithm = ActorCritic::Algorithm;

ActorCriticSettings checked_for(Algorithm algorithm, ActorCriticSettings settings) {
  declare(settings, algorithm).check();
  if (algorithm == Algorithm::sac) settings.noise = {};
  check(settings.noise.scale, "noise.scale");
  return settings;
}

/// An interval in updates counts the actors' updates, so for the critics it is `delay` times as
/// long.
ActorCriticSettings for_critics(ActorCriticSettings settings, int delay) {
  settings.target.every *= delay;
  return settings;
}

}  // namespace

ActorCriticPlan::ActorCriticPlan(Algorithm chosen, const ObservationSpace& observations,
                                 const ActionSpace& actions, ActorCriticSettings given)
    : algorithm(chosen),
      settings(checked_for(chosen, std::move(given))),
      policy{observations,
             actions,
             settings.frames,
             {.hidden = settings.actor.hidden, .activation = settings.actor.activation},
             settings.normalise},
      team(observations, actions, settings.frames),
      critic_shape{.teams = settings.maddpg.shared_critic ? 1 : team.agents(),
                   .twins = chosen == Algorithm::td3 || chosen == Algorithm::sac ? 2 : 1},
      delay(chosen == Algorithm::td3 ? settings.td3.delay : 1) {
  require(chosen == Algorithm::maddpg || team.agents() == 1, "this task has {} agents: use maddpg",
          team.agents());
  if (chosen == Algorithm::sac) {
    actors.add({{.width = team.observation_size}, policy.network, 2 * team.action_size});
  } else {
    actors = lay_out(policy);
  }
}

NetworkCost ActorCriticPlan::network_cost() const {
  const Layouts critics = Critics::lay_out(team, critic_shape, settings.critic);
  const double inputs = (2.0 + critic_shape.teams) * (team.observation_size + team.action_size);
  return {Parameters::bytes_to_train(actors, 3.0 * settings.batch_size + settings.environments) +
              Parameters::bytes_to_train(critics, 5.0 * settings.batch_size) +
              inputs * settings.batch_size * sizeof(float),
          actors.sum(&Layout::multiply_adds) + critics.sum(&Layout::multiply_adds)};
}

ActorCriticLearner::ActorCriticLearner(const ActorCriticPlan& plan)
    : Learner(plan.policy.observation, plan.policy.action, LearnerSettings::of(plan.settings),
              plan.network_cost()),
      plan_(plan),
      rows_(plan.settings.batch_size),
      actor_steps_(device(), 1),
      actors_(device(), initial_weights(plan.actors, plan.settings.seed),
              plan.settings.actor.optimizer, plan.settings.target,
              plan.delay > 1 ? actor_steps_.data() : experience().draws()),
      critics_(device(), plan.team, plan.critic_shape, for_critics(plan.settings, plan.delay),
               experience().batch(), experience().draws()),
      normaliser_(plan.settings.normalise ? plan.team.observation_size : 0),
      statistics_(device(), normaliser_.statistics().size()),
      exploring_(device(), plan.team, plan.policy.action, plan.actors, actors_.online(),
                 plan.settings) {}

void ActorCriticLearner::act(std::span<const Observation> observations, std::span<Action> actions,
                             Exploration exploration) {
  ExploringActors::Mood mood = {0, 0};
  if (exploration.explore) {
    mood = {exploration.epsilon.value_or(counts().steps < plan_.settings.random_steps ? 1 : 0),
            value_at(plan_.settings.noise.scale, counts())};
    if (plan_.settings.noise.kind != NoiseSettings::Kind::gaussian) notice_restarts(observations);
  }
  exploring_.act(observations, experience().recorder(), normaliser_.statistics(), mood, actions);
}

Policy ActorCriticLearner::policy() {
  return policy_of(
      std::make_shared<PolicyModel>(plan_.policy, actors_.download(), normaliser_.statistics()));
}

void ActorCriticLearner::set_weights(const Policy& policy) {
  constexpr std::int64_t weight_of_statistics = 10'000;
  const std::shared_ptr<const PolicyModel> model = model_of(policy);
  require(policy.action_space().continuous(),
          "the policy chooses among actions, so it is no actor");
  require(model->settings.normalise == plan_.settings.normalise,
          "the policy has normalise = {}, and the agent has not", model->settings.normalise);
  actors_.assign(actors_from(model->block_for(lay_out(plan_.policy))));
  normaliser_.assign(model->normalisation, weight_of_statistics);
}

Blueprint ActorCriticLearner::blueprint() const {
  return {ActorCriticChoice{plan_.settings, plan_.algorithm}, plan_.policy.observation,
          plan_.policy.action};
}

const char* ActorCriticLearner::cure_for_rivals() const {
  return plan_.settings.maddpg.shared_critic ? "Set maddpg.shared_critic to false" : nullptr;
}

void ActorCriticLearner::examine_networks(std::vector<Warning>& found) {
  examine_rate(plan_.settings.actor.optimizer, "actor.optimizer", found);
  examine_rate(plan_.settings.critic.optimizer, "critic.optimizer", found);
}

void ActorCriticLearner::visit_algorithm(const Archive& archive) {
  actors_.visit(archive.in("actor"), &plan_.actors);
  if (plan_.delay > 1) visit_counter(archive, "actor.updates", actor_steps_);
  critics_.visit(archive.in("critic"));
  if (plan_.settings.normalise) normaliser_.visit(archive.in("normaliser"));
  exploring_.visit(archive.in("exploration"));
}

double ActorCriticLearner::exploration() const {
  return value_at(plan_.settings.noise.scale, counts());
}

void ActorCriticLearner::observe(int environment, const Transition& transition) {
  if (!plan_.settings.normalise) return;
  const std::span<const std::byte> stack =
      experience().recorder().stack_at(environment, transition.observation);
  normaliser_.add({reinterpret_cast<const float*>(stack.data()), stack.size() / sizeof(float)});
}

void ActorCriticLearner::follow_schedules() {
  actors_.follow_schedule(counts());
  critics_.parameters().follow_schedule(counts());
  statistics_.upload(normaliser_.statistics());
}

void ActorCriticLearner::blend_targets(float tau) {
  actors_.update_target(tau);
  critics_.parameters().update_target(tau);
}

void ActorCriticLearner::read_batch(int rows) {
  critics_.read_batch(rows, normalisation(statistics_.data(), statistics_.size()));
}

}  // namespace qflint
