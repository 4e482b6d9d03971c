#include "replay/reward_audit.h"

#include <fmt/core.h>

#include <cmath>

namespace qflint {

void RewardAudit::compare(float paid, float from_goals) {
  ++steps_;
  if (std::abs(paid - from_goals) <= 1e-3F * (1 + std::abs(paid))) return;
  ++misses_;
  paid_ = paid;
  from_goals_ = from_goals;
}

std::optional<Warning> RewardAudit::warning() const {
  // Now and then, rounding to floats puts a distance on the other side of its threshold.
  if (misses_ < 3 || misses_ * 1000 < steps_) return {};
  return Warning{
      "hindsight_reward",
      fmt::format("hindsight learns other rewards than the environment pays: {} of {} real steps "
                  "differ, the latest paying {:.4g} where its goals alone give {:.4g}. A replay "
                  "keeps no `info` and knows of no reward wrapper, so put all that the reward "
                  "depends on into the achieved goal, or set replay.hindsight to none",
                  misses_, steps_, paid_, from_goals_)};
}

}  // namespace qflint
