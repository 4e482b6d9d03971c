#include "agents/rivalry.h"

#include <cmath>

#include <fmt/core.h>

namespace qflint {

bool all_took_part(const Transition& transition) {
  return std::ranges::count(transition.terminations, Transition::absent) == 0;
}

Warning warning_of_rival(int agent, const char* cure) {
  return {"rivals",
          fmt::format("the reward of agent {} tends to rise when the others' falls, but they all "
                      "learn from the mean, so it will not learn to play for itself. {}",
                      agent, cure)};
}

void Rivalry::resize(std::size_t agents) {
  if (agents < 2) return;
  previous_.resize(environments_ * agents);
  changes_.resize(agents);
}

void Rivalry::add(int environment, std::span<const float> rewards) {
  if (rewards.size() < 2 || rival_) return;
  resize(rewards.size());
  float* previous = &previous_[environment * rewards.size()];
  double total = 0;
  for (std::size_t i = 0; i < rewards.size(); ++i) total += rewards[i] - previous[i];
  for (std::size_t i = 0; i < rewards.size(); ++i) {
    const double own = rewards[i] - previous[i];
    const double others = total - own;
    previous[i] = rewards[i];
    if (own == 0 || others == 0) continue;
    Changes& changes = changes_[i];
    ++changes.all;
    changes.opposed += (own > 0) != (others > 0) ? 1 : 0;
    // Unrelated rewards are opposed half the time. The margin is six standard errors, since
    // consecutive steps are correlated.
    const auto all = static_cast<double>(changes.all);
    if (!rival_ && changes.opposed > 0.6 * all + 3 * std::sqrt(all)) rival_ = static_cast<int>(i);
  }
}

}  // namespace qflint
