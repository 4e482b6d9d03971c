#pragma once

#include <span>

namespace qflint::envs {

/// A multi-agent step's single reward: the mean over its agents.
inline float mean_reward(std::span<const float> rewards) {
  float mean = 0;
  for (const float own : rewards) mean += own / static_cast<float>(rewards.size());
  return mean;
}

}  // namespace qflint::envs
