// Any of the agents, as data.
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

struct ActorCriticChoice : ActorCriticSettings {
  ActorCritic::Algorithm algorithm;
};

/// Whether its actor is a Gaussian, with a bonus for entropy.
inline bool is_soft(ActorCritic::Algorithm algorithm) {
  return algorithm == ActorCritic::Algorithm::sac || algorithm == ActorCritic::Algorithm::tqc;
}

using AgentSettings = std::variant<DqnSettings, ActorCriticChoice, PpoSettings, PqnSettings>;

/// Settings of an agent that learns from a replay, and not from rollouts.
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

/// What the key `agent` takes.
std::vector<std::string> agent_names();
std::string agent_name(const AgentSettings& agent);

/// The key `agent` alone. Choosing another kind resets its settings.
Settings declare_kind(AgentSettings& agent);

/// The keys of the kind that it now is.
Settings declare_agent(AgentSettings& agent);

/// What an agent knows of a run that it shares with other ranks.
struct Sharing {
  std::shared_ptr<Ranks> ranks;
  AgentSettings whole;  ///< As they were given, with the totals.
};

/// All that an agent is made from.
struct AgentConfig {
  AgentSettings settings;
  ObservationSpace observations;
  ActionSpace actions;
  /// If it learns for a group of a team's agents: how many. So many of its environments in a row
  /// are then the agents of one.
  int members = 0;
  /// If it is set, `settings` are this rank's share.
  std::shared_ptr<const Sharing> sharing = {};

  [[nodiscard]] Ranks* ranks() const { return sharing ? sharing->ranks.get() : nullptr; }
  [[nodiscard]] int rank_count() const { return sharing ? sharing->ranks->size() : 1; }
  [[nodiscard]] const AgentSettings& whole_settings() const {
    return sharing ? sharing->whole : settings;
  }
};

std::unique_ptr<Agent> make_agent(const AgentConfig& config);

/// All but the device and the goal's judge. JSON has no infinity, so that is spelt "inf".
Value describe(const AgentConfig& config);

/// A setting that is absent has its default, so files stay readable as settings are added.
AgentConfig read_agent_config(Value description);

struct Difference {
  std::string key, before, now;
};

/// In what `describe` gives. Of agents of two kinds, only that.
std::vector<Difference> differences(const AgentConfig& before, const AgentConfig& now);

}  // namespace qflint
