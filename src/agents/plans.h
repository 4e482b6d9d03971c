// An agent's checked settings and its networks, worked out before any memory is taken.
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
  Network network;  ///< The policy's, with the deviations of any noisy layers.
  WindowShape window;
};

/// How many critics there are. kernels/ops/critic_loss.h explains teams and twins.
struct CriticShape {
  int teams;
  int twins;
  int outputs;  ///< Of each: one value, or its quantiles.

  [[nodiscard]] int count() const { return teams * twins; }
};

/// Where an actor would encode an image or a text just as the critics do, it reads their features
/// instead, and only their loss trains that encoder (Yarats et al., 2021).
struct SharedEncoder {
  std::vector<Cut> features;  ///< Among the critics' values.
  Network in_critics;
  Network in_policy;
};

struct ActorCriticPlan {
  ActorCriticPlan(ActorCritic::Algorithm chosen, const ObservationSpace& given,
                  const ActionSpace& actions, ActorCriticSettings wanted);
  explicit ActorCriticPlan(const AgentConfig& config);

  [[nodiscard]] AgentConfig config() const {
    return {ActorCriticChoice{settings, algorithm}, observations, policy.action};
  }
  [[nodiscard]] NetworkCost network_cost() const;

  ActorCritic::Algorithm algorithm;
  ActorCriticSettings settings;
  ObservationSpace observations;
  Frames frames;
  Team team;
  CriticShape critic_shape;
  int delay;  ///< Critics' updates to each of the actors'.

  PolicySettings policy;
  Network policy_network;
  Architecture critics;
  SharedEncoder shared;
  Network actors;  ///< The policy's, less the shared encoder. SAC's gives its deviations too.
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
  Network network;                ///< Gives the policy's head, and then V.
  kernels::Factors factors = {};  ///< These two are as in kernels::PolicyHead...
  std::size_t log_std = 0;        ///< ...and this is its offset in the block.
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

/// Each network that an agent learns, by the name of its tensors in a checkpoint.
std::map<std::string, Network> networks_of(const AgentConfig& config);

}  // namespace qflint
