#include "agents/registry.h"

#include <algorithm>

#include "core/require.h"

namespace qflint {

std::span<const AlgorithmEntry> algorithms() {
  using enum ActorCritic::Algorithm;
  static const std::vector<AlgorithmEntry> entries = {
      {"dqn", DqnSettings{}, make_dqn},
      {"maddpg", ActorCriticChoice{{}, maddpg}, make_maddpg},
      {"ddpg", ActorCriticChoice{{}, ddpg}, make_maddpg},
      {"td3", ActorCriticChoice{{}, td3}, make_maddpg},
      {"sac", ActorCriticChoice{{}, sac}, make_sac},
  };
  return entries;
}

const AlgorithmEntry& algorithm_of(const AgentSettings& settings) {
  const auto kind = [](const AgentSettings& some) {
    const auto* choice = std::get_if<ActorCriticChoice>(&some);
    return std::pair(some.index(), choice != nullptr ? static_cast<int>(choice->algorithm) : 0);
  };
  const auto entry = std::ranges::find(
      algorithms(), kind(settings), [&](const AlgorithmEntry& one) { return kind(one.defaults); });
  require(entry != algorithms().end(), "there is no such algorithm");
  return *entry;
}

}  // namespace qflint
