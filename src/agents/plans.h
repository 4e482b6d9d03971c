// An agent's validated settings and its networks, worked out before any memory is allocated.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "agents/agent_core.h"
#include "nn/architecture.h"
#include "policy/model.h"
#include "policy/team.h"
#include "replay/rollout_buffer.h"
#include "replay/windows.h"

namespace qflint {

struct DqnPlan {
  DqnPlan(const ObservationSpace& given, const ActionSpace& actions, const DqnSettings& wanted,
          int members = 0);

  [[nodiscard]] AgentConfig config() const { return {settings, observations, policy.action}; }
  [[nodiscard]] NetworkCost network_cost() const;

  DqnSettings settings;
  ObservationSpace observations;
  PolicySettings policy;
  Network policy_network;
  Network network;  ///< The policy's network, plus any noisy layers' standard deviations.
  WindowShape window;
};

/// How many critics there are. kernels/ops/critic_loss.h explains teams and twins.
struct CriticShape {
  int teams;
  int twins;
  int outputs;  ///< Per critic: one value, or its quantiles.

  [[nodiscard]] int count() const { return teams * twins; }
};

/// Where an actor would encode an image or a text exactly as the critics do, it reads their
/// features instead, and only the critics' loss trains that encoder (Yarats et al., 2021).
struct SharedEncoder {
  std::vector<Cut> features;  ///< The encoder's outputs in the critics' network.
  Network in_critics;
  Network in_policy;
};

struct ActorCriticPlan {
  ActorCriticPlan(ActorCritic::Algorithm chosen, const ObservationSpace& given,
                  const ActionSpace& actions, ActorCriticSettings wanted);
  explicit ActorCriticPlan(const AgentConfig& config);

  [[nodiscard]] AgentConfig config() const {
    return {ActorCriticVariant{settings, algorithm}, observations, policy.action};
  }
  [[nodiscard]] NetworkCost network_cost() const;

  ActorCritic::Algorithm algorithm;
  ActorCriticSettings settings;
  ObservationSpace observations;
  Frames frames;
  Team team;
  CriticShape critic_shape;
  int delay;  ///< Critic updates per actor update.

  PolicySettings policy;
  Network policy_network;
  Architecture critics;
  SharedEncoder shared;
  /// The policy's network without the shared encoder. SAC's also outputs log standard deviations.
  Network actors;
  WindowShape window;
};

struct PpoPlan {
  explicit PpoPlan(const AgentConfig& config);

  [[nodiscard]] AgentConfig config() const { return {settings, observations, policy.action}; }
  [[nodiscard]] NetworkCost network_cost() const;

  PpoSettings settings;
  RolloutShape rollout;
  ObservationSpace observations;
  PolicySettings policy;
  Network policy_network;
  Network network;                ///< Outputs the policy's head, and then V.
  kernels::Factors factors = {};  ///< As in kernels::PolicyHead.
  std::size_t log_std = 0;        ///< The offset of the log standard deviations in the weights.
};

struct PqnPlan {
  explicit PqnPlan(const AgentConfig& config);

  [[nodiscard]] AgentConfig config() const { return {settings, observations, policy.action}; }
  [[nodiscard]] NetworkCost network_cost() const;

  PqnSettings settings;
  RolloutShape rollout;
  ObservationSpace observations;
  PolicySettings policy;
  Network network;
};

/// Each of an agent's trainable networks, keyed by the prefix of its tensors in a checkpoint.
std::map<std::string, Network> networks_of(const AgentConfig& config);

}  // namespace qflint
