// Every algorithm, by its name.
#pragma once

#include <memory>
#include <span>

#include "agents/off_policy_loop.h"
#include "agents/on_policy_loop.h"
#include "agents/single_learner.h"

namespace qflint {

struct AlgorithmEntry {
  const char* name;  ///< Its value for the setting `agent`.
  AgentSettings defaults;
  std::unique_ptr<SingleLearner> (*make)(const AgentConfig&);
  std::unique_ptr<Agent> (*front)(const AgentConfig&);  ///< Makes its public class.
};

std::span<const AlgorithmEntry> algorithms();

/// The entry that some settings are for.
const AlgorithmEntry& algorithm_of(const AgentSettings& settings);

/// Makes a learner without comparing its device against the CPU (see self_check.h).
inline std::unique_ptr<SingleLearner> make_learner(const AgentConfig& config) {
  return algorithm_of(config.settings).make(config);
}

/// Each of these is defined in its algorithm's file.
std::unique_ptr<SingleLearner> make_dqn(const AgentConfig& config);
std::unique_ptr<SingleLearner> make_maddpg(const AgentConfig& config);
std::unique_ptr<SingleLearner> make_sac(const AgentConfig& config);
std::unique_ptr<SingleLearner> make_ppo(const AgentConfig& config);
std::unique_ptr<SingleLearner> make_pqn(const AgentConfig& config);

template <class Plan>
std::unique_ptr<AgentCore> core_for(const Plan& plan, const AgentConfig& given) {
  AgentConfig config = plan.config();
  config.members = given.members;
  config.sharing = given.sharing;
  return std::make_unique<AgentCore>(std::move(config), plan.network_cost());
}

/// Puts an algorithm together with a replay buffer and the off-policy loop.
template <class Chosen, class Plan>
std::unique_ptr<SingleLearner> off_policy(const Plan& plan, const AgentConfig& given) {
  std::unique_ptr<AgentCore> core = core_for(plan, given);
  auto loop = std::make_unique<OffPolicyLoop>(*core, plan.window, [&](DeviceBatch& batch) {
    return std::make_unique<Chosen>(plan, *core, batch);
  });
  return std::make_unique<SingleLearner>(std::move(core), std::move(loop));
}

/// Puts an algorithm together with a rollout buffer and the on-policy loop.
template <class Chosen, class Plan>
std::unique_ptr<SingleLearner> on_policy(const Plan& plan, const AgentConfig& given) {
  std::unique_ptr<AgentCore> core = core_for(plan, given);
  auto loop = std::make_unique<OnPolicyLoop>(*core, plan.rollout, [&](RolloutBuffer& rollout) {
    return std::make_unique<Chosen>(plan, *core, rollout);
  });
  return std::make_unique<SingleLearner>(std::move(core), std::move(loop));
}

}  // namespace qflint
