#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "core/require.h"
#include "core/space.h"
#include "io/archive.h"
#include "kernels/math/tally_episodes.h"
#include "qflint/train.hpp"

namespace qflint {

inline void visit_score(const Archive& archive, Score& score) {
  archive.number("episodes", score.episodes);
  archive.number("return_mean", score.return_mean);
  archive.number("return_std", score.return_std);
  archive.number("length_mean", score.length_mean);
  archive.optional("success_rate", score.success_rate);
  archive.optional("invalid_mean", score.invalid_mean);
  if (!archive.has("agent_returns")) return;
  archive.list("agent_returns", score.agent_returns);
  archive.number("cut_episodes", score.cut_episodes);
}

/// The running totals of one episode.
struct EpisodeTotals {
  std::vector<double> returns;  ///< One for each agent.
  std::int64_t length = 0;
  std::optional<bool> success = {};
  std::optional<std::int64_t> invalid = {};  ///< The number of invalid commands.

  /// Resets the totals, but keeps the vector's memory.
  void clear() {
    returns.clear();
    *this = {.returns = std::move(returns)};
  }

  void add(const Step& step) {
    require(std::isfinite(step.reward), "the reward is {}", step.reward);
    require(all_finite(step.rewards), "an agent's reward is not finite");
    returns.resize(std::max<std::size_t>(step.rewards.size(), 1));
    for (std::size_t i = 0; i < returns.size(); ++i)
      returns[i] += step.rewards.empty() ? step.reward : step.rewards[i];
    ++length;
    success = step.success;
    if (step.invalid) invalid = invalid.value_or(0) + (*step.invalid ? 1 : 0);
  }
};

/// Accumulates episodes into a Score, with Welford's running variance.
class Tally {
 public:
  /// Allocates its memory up front.
  explicit Tally(std::size_t agents = 0) { score_.agent_returns.reserve(agents); }

  /// Adds a finished episode whose score is `reward`, and clears its totals for the next episode.
  void take(EpisodeTotals& episode, double reward) {
    require(std::isfinite(reward), "an episode's score is {}", reward);
    const auto count = static_cast<double>(++score_.episodes);
    const double deviation = reward - score_.return_mean;
    score_.return_mean += deviation / count;
    squared_deviations_ += deviation * (reward - score_.return_mean);
    score_.return_std = std::sqrt(squared_deviations_ / count);
    steps_ += episode.length;
    score_.length_mean = static_cast<double>(steps_) / count;
    successes_ += episode.success.value_or(false) ? 1 : 0;
    if (episode.success || score_.success_rate)
      score_.success_rate = static_cast<double>(successes_) / count;
    invalid_ += episode.invalid.value_or(0);
    if (episode.invalid || score_.invalid_mean) {
      score_.invalid_mean = static_cast<double>(invalid_) / count;
    }
    if (episode.returns.size() > 1) take_agents(episode.returns);
    episode.clear();
  }

  /// Adds the episodes that one environment finished on a device. `returns` has each agent's sum.
  void take(const kernels::EpisodeSums& sums, std::span<const double> returns, bool has_goal) {
    if (sums.scores.count == 0) return;
    const auto [count, mean, squares] = kernels::merged(
        {static_cast<double>(score_.episodes), score_.return_mean, squared_deviations_},
        sums.scores);
    score_.episodes = static_cast<std::int64_t>(count);
    score_.return_mean = mean;
    squared_deviations_ = squares;
    score_.return_std = std::sqrt(squares / count);
    steps_ += sums.steps;
    score_.length_mean = static_cast<double>(steps_) / count;
    successes_ += sums.successes;
    if (has_goal) score_.success_rate = static_cast<double>(successes_) / count;
    if (returns.size() > 1) take_agents(returns, static_cast<std::int64_t>(sums.scores.count));
  }

  /// Empty until an episode has ended.
  [[nodiscard]] std::optional<Score> score() const {
    return score_.episodes > 0 ? std::optional(score_) : std::nullopt;
  }

  void visit(const Archive& archive) {
    visit_score(archive, score_);
    archive.number("squared_deviations", squared_deviations_);
    archive.number("steps", steps_);
    archive.number("successes", successes_);
    archive.number("invalid", invalid_);
    if (archive.has("team_episodes")) archive.number("team_episodes", team_episodes_);
  }

 private:
  /// `returns` holds each agent's sum over `episodes` episodes.
  void take_agents(std::span<const double> returns, std::int64_t episodes = 1) {
    const auto count = static_cast<double>(team_episodes_ += episodes);
    score_.agent_returns.resize(returns.size());
    for (std::size_t i = 0; i < returns.size(); ++i) {
      double& mean = score_.agent_returns[i];
      mean += (returns[i] - static_cast<double>(episodes) * mean) / count;
    }
  }

  Score score_;
  double squared_deviations_ = 0;
  std::int64_t steps_ = 0;
  std::int64_t successes_ = 0;
  std::int64_t invalid_ = 0;
  std::int64_t team_episodes_ = 0;
};

}  // namespace qflint
