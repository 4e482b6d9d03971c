#pragma once

#include "core/declarations.h"

namespace qflint {

/// Declares the fields that every agent has, in any struct that has them.
template <class AgentSettings>
Settings declare_play(AgentSettings& settings) {
  Settings list;
  list.add("seed", settings.seed, {.low = 0},
           "Seeds the weights, the sampling, the exploration and the episodes.");
  list.add("environments", settings.environments, {1, max_environments},
           "The number of parallel environments.");
  list.add("gamma", settings.gamma, unit_interval, "The discount factor.");
  return list;
}

/// Declares those common fields, the others that BufferSettings reads, and the device.
template <class AgentSettings>
Settings declare_experience(AgentSettings& settings) {
  Settings list = declare_play(settings);
  list.add("batch_size", settings.batch_size, {1, max_batch_size}, "Transitions in an update.");
  list.nest("", declare(settings.compute));
  list.nest("frames", declare(settings.frames));
  list.nest("replay", declare(settings.replay));
  return list;
}

}  // namespace qflint
