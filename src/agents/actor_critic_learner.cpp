#include "agents/actor_critic_learner.h"

#include "core/require.h"
#include "core/schedule.h"
#include "nn/state.h"
#include "nn/weights.h"

namespace qflint {

ActorCriticLearner::ActorCriticLearner(const ActorCriticPlan& plan)
    : Learner(plan.observations, plan.policy.action, LearnerSettings::of(plan.settings),
              plan.network_cost()),
      plan_(plan),
      rows_(plan.settings.batch_size),
      actor_steps_(device(), 1),
      actors_(device(), initial_weights(plan.actors, plan.settings.seed),
              plan.settings.actor.optimizer, plan.settings.target,
              plan.delay > 1 ? actor_steps_.data() : experience().draws()),
      critics_(device(), plan_, experience().batch(), experience().draws()),
      normaliser_(plan.settings.normalise ? plan.team.observation_size : 0),
      statistics_(device(), normaliser_.statistics().size()),
      exploring_(device(), plan, experience().recorder(), actors_.online(),
                 critics_.parameters().online()),
      observed_(plan.settings.normalise ? plan.frames.batch_bytes(1) : 0) {}

void ActorCriticLearner::act(std::span<const Observation> observations, std::span<Action> actions,
                             Exploration exploration) {
  ExploringActors::Mood mood = {0, 0};
  if (exploration.explore) {
    mood = {exploration.epsilon.value_or(counts().steps < plan_.settings.random_steps ? 1 : 0),
            value_at(plan_.settings.noise.scale, counts())};
    if (plan_.settings.noise.kind != NoiseSettings::Kind::gaussian) notice_restarts(observations);
  }
  exploring_.act(observations, normaliser_.statistics(), mood, actions);
}

/// SAC's greedy action is tanh(mean), so its policy has just the first half of the last layer.
Policy ActorCriticLearner::policy() {
  const SharedEncoder& shared = plan_.shared;
  std::vector<float> block(plan_.policy_network.size());
  copy_by_name(plan_.actors, actors_.download(), plan_.policy_network, block);
  if (!shared.features.empty()) {
    copy_in_order(shared.in_critics, critics_.parameters().download(), shared.in_policy, block);
  }
  std::vector<float> statistics;
  if (plan_.policy.normalise) {
    const Frames seen(plan_.policy.observation, plan_.policy.frames);
    statistics.resize(2 * seen.vector_size());
    copy_statistics(plan_.frames, normaliser_.statistics(), seen, statistics);
  }
  return policy_of(
      std::make_shared<PolicyModel>(plan_.policy, plan_.policy_network, block, statistics));
}

void ActorCriticLearner::set_weights(const Policy& policy) {
  constexpr std::int64_t weight_of_statistics = 10'000;
  const std::shared_ptr<const PolicyModel> model = model_of(policy);
  require(policy.action_space().continuous(),
          "the policy chooses among actions, so it is no actor");
  const std::vector<float> given = model->block_for(plan_.policy, plan_.policy_network);

  std::vector<float> block = actors_.download();
  copy_by_name(plan_.policy_network, given, plan_.actors, block);
  actors_.assign(block);
  if (const SharedEncoder& shared = plan_.shared; !shared.features.empty()) {
    block = critics_.parameters().download();
    copy_in_order(shared.in_policy, given, shared.in_critics, block);
    critics_.parameters().assign(block);
  }
  if (!plan_.policy.normalise) return;
  block.assign(normaliser_.statistics().begin(), normaliser_.statistics().end());
  copy_statistics({plan_.policy.observation, plan_.policy.frames}, model->normalisation,
                  plan_.frames, block);
  normaliser_.assign(block, weight_of_statistics);
}

Blueprint ActorCriticLearner::blueprint() const {
  return {ActorCriticChoice{plan_.settings, plan_.algorithm}, plan_.observations,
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
  plan_.frames.place(experience().recorder().stack_at(environment, transition.observation), 0, 1,
                     observed_.data());
  normaliser_.add(view_as<float>(observed_).first(plan_.frames.vector_size()));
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
