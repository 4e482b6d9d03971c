#include "agents/sharing.h"

#include "agents/self_check.h"
#include "core/require.h"
#include "kernels/math/round.h"

namespace qflint {
namespace {

struct SharedAgent final : Agent {
  explicit SharedAgent(const AgentConfig& config) : Agent(make_checked_learner(config)) {}
};

void divide(int& total, const char* key, int ranks) {
  require(total % ranks == 0,
          "{0} = {1} is the total, and cannot be divided among {2} ranks: set {0} to a multiple of "
          "{2}, such as {3}",
          key, total, ranks, kernels::round_up(total, ranks));
  total /= ranks;
}

template <class Settings>
void take_share(Settings& settings, const Ranks& ranks) {
  settings.seed = seed_of_rank(settings.seed, &ranks);
  divide(settings.environments, "environments", ranks.size());
  if constexpr (HasReplay<Settings>) {
    divide(settings.batch_size, "batch_size", ranks.size());
    settings.replay.capacity /= ranks.size();
  }
}

}  // namespace

std::unique_ptr<Agent> make_shared_agent(const AgentConfig& whole, std::shared_ptr<Ranks> ranks) {
  if (!ranks) return make_agent(whole);
  AgentConfig config = whole;
  declare_agent(config.settings).check();
  Value description = describe(whole);
  description.put("version", {std::string(QFLINT_VERSION)});
  ranks->expect_same("settings", description);
  std::visit([&](auto& settings) { take_share(settings, *ranks); }, config.settings);
  config.sharing = std::make_shared<Sharing>(Sharing{std::move(ranks), whole.settings});
  try {
    return std::make_unique<SharedAgent>(config);
  } catch (const InputError& error) {
    refuse("with its share as one of {} ranks: {}", config.rank_count(), error.what());
  }
}

}  // namespace qflint
