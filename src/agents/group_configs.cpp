#include "agents/group_configs.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/declarations.h"
#include "core/require.h"
#include "core/space.h"

namespace qflint {
namespace {

constexpr const char* own_part = "own";

std::vector<int> group_numbers(AgentConfig config) {
  using enum TeamSettings::Networks;
  require(agent_name(config.settings) != "maddpg",
          "maddpg has an actor for each agent. For team.networks, use ddpg, td3, sac or ppo");
  declare_agent(config.settings).check();
  check(config.observations, config.actions);
  require(
      agent_count(config.actions) > 1,
      "team.networks is for several agents that each act for themselves, and this task has one");
  const TeamSettings::Networks networks = team_of(config.settings).networks;
  std::vector<int> numbers(agent_count(config.actions));
  if (networks == per_agent) std::iota(numbers.begin(), numbers.end(), 0);
  if (networks != per_group || config.observations.names.empty()) return numbers;
  return groups_by_name(config.observations.names);
}

/// The acting network's `inputs` setting, or null if there is no critic to see the global state.
std::vector<std::string>* actor_inputs(AgentSettings& settings) {
  if (auto* ppo = std::get_if<PpoSettings>(&settings)) return &ppo->network.inputs;
  auto* choice = std::get_if<ActorCriticVariant>(&settings);
  return choice != nullptr ? &choice->actor.inputs : nullptr;
}

/// Each agent of each environment becomes an environment. The replay capacity grows to match.
template <class Settings>
void spread_over(Settings& settings, int members, std::size_t group) {
  require(settings.frames.stack == 1,
          "frames.stack must be 1 with several agents; stack in the environment");
  require(1.0 * settings.environments * members <= max_environments,
          "{} environments of {} agents are more than {} together", settings.environments, members,
          max_environments);
  settings.environments *= members;
  settings.seed ^= static_cast<std::int64_t>(group) << 40;
  if constexpr (HasReplay<Settings>) settings.replay.capacity *= members;
}

}  // namespace

std::string group_name(const std::string& agent) {
  const std::size_t last = agent.find_last_not_of("0123456789_-");
  return last == std::string::npos ? "agent" : agent.substr(0, last + 1);
}

std::vector<int> groups_by_name(std::span<const std::string> agents) {
  std::map<std::string, int> known;
  std::vector<int> numbers;
  for (const std::string& agent : agents) {
    numbers.push_back(known.try_emplace(group_name(agent), known.size()).first->second);
  }
  return numbers;
}

GroupConfigs::GroupConfigs(const AgentConfig& config)
    : numbers(group_numbers(config)), groups(config.observations, config.actions, numbers) {
  AgentSettings settings = config.settings;
  std::vector<std::string>* inputs = actor_inputs(settings);
  state = inputs != nullptr ? config.observations.state : 0;
  if (state > 0) {
    require(inputs->empty(),
            "each agent of a team acts on its own observation, so it has no `inputs` to choose");
    *inputs = {own_part};
  }
  for (std::size_t group = 0; group < groups.members.size(); ++group) {
    const int own = groups.share_of(group).observation_size;
    AgentConfig& made = configs.emplace_back(
        AgentConfig{settings,
                    {.shape = {own + state}, .compact = config.observations.compact},
                    groups.team.actions_of(groups.members[group][0], config.actions),
                    static_cast<int>(groups.members[group].size()),
                    config.sharing});
    if (state > 0)
      made.observations.parts = {{own_part, {own}},
                                 {.name = "state", .shape = {state}, .start = own}};
    std::visit([&](auto& chosen) { spread_over(chosen, made.members, group); }, made.settings);
  }
}

}  // namespace qflint
