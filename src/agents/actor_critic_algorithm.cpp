#include "agents/actor_critic_algorithm.h"

#include "agents/policy_statistics.h"
#include "core/require.h"
#include "nn/state.h"
#include "nn/weights.h"

namespace qflint {

ActorCriticAlgorithm::ActorCriticAlgorithm(ActorCriticPlan plan, AgentCore& core,
                                           DeviceBatch& batch)
    : plan_(std::move(plan)),
      device_(core.device),
      statistics_(core.statistics.data()),
      draw_{static_cast<std::uint64_t>(plan_.settings.seed), core.counters.updates.data()},
      rows_(batch.rows),
      actor_steps_(device_, 1),
      actors_(device_, initial_weights(plan_.actors, plan_.settings.seed),
              plan_.settings.actor.optimizer, plan_.settings.target, actors_counter()),
      critics_(device_, plan_, batch, core.counters.view()),
      batch_(batch),
      normaliser_(device_, plan_.settings.normalise ? plan_.team.observation_size : 0,
                  plan_.settings.normalise_limit),
      actor_(core, plan_, normaliser_, actors_.online(), critics_.parameters().online()) {}

/// SAC's greedy action is tanh(mean), so its policy keeps only the mean's half of the last layer.
Policy ActorCriticAlgorithm::policy() {
  const SharedEncoder& shared = plan_.shared;
  std::vector<float> block(plan_.policy_network.size());
  copy_by_name(plan_.actors, actors_.download(), plan_.policy_network, block);
  if (!shared.features.empty()) {
    copy_in_order(shared.in_critics, critics_.parameters().download(), shared.in_policy, block);
  }
  return policy_of(
      std::make_shared<PolicyModel>(plan_.policy, plan_.policy_network, block,
                                    statistics_for(plan_.policy, plan_.frames, normaliser_)));
}

void ActorCriticAlgorithm::set_weights(const Policy& policy) {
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
  take_statistics(plan_.policy, model->normalisation, plan_.frames, normaliser_);
}

const char* ActorCriticAlgorithm::cure_for_rivals() const {
  return plan_.settings.maddpg.shared_critic ? "Set maddpg.shared_critic to false" : nullptr;
}

void ActorCriticAlgorithm::visit(const Archive& archive) {
  actors_.visit(archive.in("actor"), &plan_.actors);
  if (plan_.delay > 1) visit_counter(archive, "actor.updates", actor_steps_);
  critics_.visit(archive.in("critic"));
  if (plan_.settings.normalise) normaliser_.visit(archive.in("normaliser"));
}

}  // namespace qflint
