#include "train/joint_score.h"

#include <cmath>
#include <cstring>

namespace qflint {
namespace {

/// A serialised Score, which the agents' returns follow. NaN stands for a missing value.
struct ScoreNumbers {
  std::int64_t episodes, cut_episodes;
  double return_mean, return_std, length_mean, success_rate, invalid_mean;
};

std::string to_bytes(const Score& score) {
  const ScoreNumbers numbers = {score.episodes,
                                score.cut_episodes,
                                score.return_mean,
                                score.return_std,
                                score.length_mean,
                                score.success_rate.value_or(NAN),
                                score.invalid_mean.value_or(NAN)};
  std::string bytes(reinterpret_cast<const char*>(&numbers), sizeof numbers);
  for (const double& own : score.agent_returns)
    bytes.append(reinterpret_cast<const char*>(&own), sizeof own);
  return bytes;
}

void add_to(Score& all, const std::string& bytes) {
  ScoreNumbers part = {};
  std::memcpy(&part, bytes.data(), sizeof part);
  all.episodes += part.episodes;
  all.cut_episodes += part.cut_episodes;
  const double share = static_cast<double>(part.episodes) / static_cast<double>(all.episodes);
  const auto mix = [&](double so_far, double own) { return (1 - share) * so_far + share * own; };
  const auto mix_any = [&](std::optional<double>& so_far, double own) {
    if (so_far || !std::isnan(own)) so_far = mix(so_far.value_or(0), std::isnan(own) ? 0 : own);
  };
  const double gap = part.return_mean - all.return_mean;
  all.return_std = std::sqrt(mix(std::pow(all.return_std, 2), std::pow(part.return_std, 2)) +
                             share * (1 - share) * gap * gap);
  all.return_mean = mix(all.return_mean, part.return_mean);
  all.length_mean = mix(all.length_mean, part.length_mean);
  mix_any(all.success_rate, part.success_rate);
  mix_any(all.invalid_mean, part.invalid_mean);
  all.agent_returns.resize((bytes.size() - sizeof part) / sizeof(double));
  for (std::size_t agent = 0; agent < all.agent_returns.size(); ++agent) {
    double own = 0;
    std::memcpy(&own, &bytes[sizeof part + agent * sizeof own], sizeof own);
    all.agent_returns[agent] = mix(all.agent_returns[agent], own);
  }
}

}  // namespace

std::optional<Score> joint_score(Ranks& ranks, const std::optional<Score>& own) {
  std::optional<Score> all;
  for (const std::string& bytes : ranks.exchange("scores", own ? to_bytes(*own) : "")) {
    if (!bytes.empty()) add_to(all ? *all : all.emplace(), bytes);
  }
  return all;
}

}  // namespace qflint
