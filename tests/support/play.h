// Whole episodes of an environment with continuous actions.
#pragma once

#include <functional>
#include <vector>

#include "core/space.h"
#include "kernels/math/philox.h"
#include "qflint/env.hpp"

namespace qflint::test {

using Script = std::function<std::vector<float>()>;

inline Script random_player(const Env& env) {
  return [space = env.action_space(), random = kernels::Random{.seed = 1}]() mutable {
    std::vector<float> action = space.low;
    for (std::size_t i = 0; i < action.size(); ++i) {
      action[i] = static_cast<float>(random.uniform(space.low[i], space.high[i]));
    }
    return action;
  };
}

template <class Task>
Script scripted_player(const Task& env) {
  return [&env] {
    const auto action = env.scripted_action();
    return std::vector(action.begin(), action.end());
  };
}

/// For a task with several agents, from seed 0.
inline double mean_score(Env& env, const Script& player, int episodes) {
  double total = 0;
  for (int episode = 0; episode < episodes; ++episode) {
    std::vector<double> returns(agent_count(env.action_space()));
    Step step{.observation = episode == 0 ? env.reset(0) : env.reset({})};
    while (!step.terminated && !step.truncated) {
      step = env.step(player());
      for (std::size_t i = 0; i < returns.size(); ++i) returns[i] += step.rewards[i];
    }
    total += env.score(returns);
  }
  return total / episodes;
}

}  // namespace qflint::test
