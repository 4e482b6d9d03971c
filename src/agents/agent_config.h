// The configuration of any kind of agent, as plain data.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/ranks.h"
#include "core/setting.h"
#include "qflint/actor_critic.hpp"
#include "qflint/dqn.hpp"
#include "qflint/on_policy.hpp"

namespace qflint {

struct ActorCriticVariant : ActorCriticSettings {
  ActorCritic::Algorithm algorithm;
};

/// Whether the algorithm has a Gaussian actor and an entropy bonus.
inline bool is_soft(ActorCritic::Algorithm algorithm) {
  return algorithm == ActorCritic::Algorithm::sac || algorithm == ActorCritic::Algorithm::tqc;
}

using AgentSettings = std::variant<DqnSettings, ActorCriticVariant, PpoSettings, PqnSettings>;

/// The settings of an agent that learns from a replay buffer rather than from rollouts.
template <class Settings>
concept HasReplay = requires(Settings settings) {
  settings.replay;
};

inline ComputeSettings& compute_of(AgentSettings& agent) {
  return std::visit([](auto& settings) -> ComputeSettings& { return settings.compute; }, agent);
}

inline const TeamSettings& team_of(const AgentSettings& agent) {
  return std::visit([](const auto& settings) -> const TeamSettings& { return settings.team; },
                    agent);
}

/// The valid values of the setting `agent`.
std::vector<std::string> agent_names();
std::string agent_name(const AgentSettings& agent);

/// Declares only the setting `agent`. Choosing another algorithm resets `agent` to its defaults.
Settings declare_kind(AgentSettings& agent);

/// Declares the settings of the algorithm that `agent` currently holds.
Settings declare_agent(AgentSettings& agent);

/// What an agent knows about a distributed run, which it shares with other ranks.
struct Sharing {
  std::shared_ptr<Ranks> ranks;
  AgentSettings whole;  ///< The settings as given, with totals over all ranks.
};

/// Everything needed to construct an agent.
struct AgentConfig {
  AgentSettings settings;
  ObservationSpace observations;
  ActionSpace actions;
  /// For the learner of one group in multi-agent training, the number of agents in the group. Each
  /// `members` consecutive environments are then the agents of one real environment.
  int members = 0;
  /// If this is set, `settings` holds only this rank's share.
  std::shared_ptr<const Sharing> sharing = {};

  [[nodiscard]] Ranks* ranks() const { return sharing ? sharing->ranks.get() : nullptr; }
  [[nodiscard]] int rank_count() const { return sharing ? sharing->ranks->size() : 1; }
  [[nodiscard]] const AgentSettings& whole_settings() const {
    return sharing ? sharing->whole : settings;
  }
};

std::unique_ptr<Agent> make_agent(const AgentConfig& config);

/// Serialises all but the device and the goal's `judge`. JSON has no infinity, so it is "inf".
Value describe(const AgentConfig& config);

/// The inverse of `describe`. A missing setting takes its default, so older files stay readable.
AgentConfig read_agent_config(Value description);

struct Difference {
  std::string key, before, now;
};

/// The keys of `describe` whose values differ. If the algorithms differ, it returns only `agent`.
std::vector<Difference> differences(const AgentConfig& before, const AgentConfig& now);

}  // namespace qflint
