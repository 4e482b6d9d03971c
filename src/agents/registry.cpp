#include "agents/registry.h"

#include <algorithm>

#include "core/require.h"

namespace qflint {
namespace {

template <class Front, class Settings>
std::unique_ptr<Agent> front(const AgentConfig& config) {
  return std::make_unique<Front>(config.observations, config.actions,
                                 std::get<Settings>(config.settings));
}

std::unique_ptr<Agent> actor_critic(const AgentConfig& config) {
  const auto& choice = std::get<ActorCriticVariant>(config.settings);
  return std::make_unique<ActorCritic>(choice.algorithm, config.observations, config.actions,
                                       choice);
}

}  // namespace

std::span<const AlgorithmEntry> algorithms() {
  using enum ActorCritic::Algorithm;
  static const std::vector<AlgorithmEntry> entries = {
      {"dqn", DqnSettings{}, make_dqn, front<Dqn, DqnSettings>},
      {"maddpg", ActorCriticVariant{{}, maddpg}, make_maddpg, actor_critic},
      {"ddpg", ActorCriticVariant{{}, ddpg}, make_maddpg, actor_critic},
      {"td3", ActorCriticVariant{{}, td3}, make_maddpg, actor_critic},
      {"sac", ActorCriticVariant{{}, sac}, make_sac, actor_critic},
      {"tqc", ActorCriticVariant{{}, tqc}, make_sac, actor_critic},
      {"ppo", PpoSettings{}, make_ppo, front<Ppo, PpoSettings>},
      {"pqn", PqnSettings{}, make_pqn, front<Pqn, PqnSettings>},
  };
  return entries;
}

const AlgorithmEntry& algorithm_of(const AgentSettings& settings) {
  const auto kind = [](const AgentSettings& some) {
    const auto* choice = std::get_if<ActorCriticVariant>(&some);
    return std::pair(some.index(), choice != nullptr ? static_cast<int>(choice->algorithm) : 0);
  };
  const auto entry = std::ranges::find(
      algorithms(), kind(settings), [&](const AlgorithmEntry& one) { return kind(one.defaults); });
  require(entry != algorithms().end(), "there is no such algorithm");
  return *entry;
}

}  // namespace qflint
