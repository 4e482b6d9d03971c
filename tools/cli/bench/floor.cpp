#include "cli/bench/floor.h"

#include <algorithm>

#include "agents/plans.h"

namespace qflint::cli {
namespace {

/// The multiply-adds of the input gradients, which only layers that follow some weights need.
double carry_back(const Network& network) {
  std::vector<bool> learnt;
  double count = 0;
  for (const Node& node : network.nodes()) {
    const bool above_weights =
        std::ranges::any_of(node.inputs, [&](ValueId id) { return learnt[id]; });
    count += above_weights ? node.multiply_adds : 0;
    learnt.push_back(above_weights || !node.tensors.empty());
  }
  return count;
}

/// The multiply-adds of a forward pass, the weight gradients and the input gradients.
double train(const Network& network) { return 2 * network.multiply_adds() + carry_back(network); }

double count(const DqnSettings& settings, const Env& env) {
  const Network q = DqnPlan(env.observation_space(), env.action_space(), settings).network;
  return settings.batch_size * (train(q) + (settings.double_q ? 2 : 1) * q.multiply_adds());
}

/// An update trains on one minibatch, and bears 1 / epochs of the cost of its rollout values.
double count(const PpoSettings& settings, const Env& env) {
  const PpoPlan plan({settings, env.observation_space(), env.action_space()});
  const double value = plan.network.multiply_adds() - plan.policy_network.multiply_adds();
  return (train(plan.network) + value / plan.rollout.epochs) * plan.rollout.size() /
         plan.rollout.minibatches;
}

double count(const PqnSettings& settings, const Env& env) {
  const PqnPlan plan({settings, env.observation_space(), env.action_space()});
  return train(plan.network) * plan.rollout.size() / plan.rollout.minibatches;
}

double count(const ActorCriticVariant& settings, const Env& env) {
  const ActorCriticPlan plan(settings.algorithm, env.observation_space(), env.action_space(),
                             settings);
  const Network& critics = plan.critics.network;
  const Network heads = critics.part(critics.outputs(), plan.critics.features);
  const Node& first = *std::ranges::find_if(heads.nodes(), &Node::multiply_adds);
  const double to_actions =
      1.0 * plan.team.action_size * first.shape.size() * plan.critic_shape.twins;
  const double share_that_steers = is_soft(settings.algorithm) ? 1 : 1.0 / plan.critic_shape.twins;
  const double steering =
      share_that_steers * (heads.multiply_adds() + carry_back(heads) + to_actions);
  return settings.batch_size * (plan.actors.multiply_adds() + critics.multiply_adds() +
                                train(critics) + (steering + train(plan.actors)) / plan.delay);
}

}  // namespace

double multiply_adds_to_learn(const AgentSettings& settings, const Env& env) {
  return std::visit([&](const auto& chosen) { return count(chosen, env); }, settings);
}

double multiply_adds_to_act(Agent& agent) {
  return model_of(agent.policy())->network.multiply_adds();
}

}  // namespace qflint::cli
