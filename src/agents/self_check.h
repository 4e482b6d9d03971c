// A GPU is compared with the CPU before an agent relies on it.
#pragma once

#include <memory>

#include "agents/single_learner.h"

namespace qflint {

/// What every public constructor calls. It runs `check_against_cpu` if the device needs that.
std::unique_ptr<Learner> make_checked_learner(const AgentConfig& config);
/// The same for an agent that is not a team in groups.
std::unique_ptr<SingleLearner> make_checked_single(const AgentConfig& config);

/// Acts and makes one update on the config's device and on the CPU, from the same weights and
/// the same random steps, and throws if they disagree. It does so again with clipping if the agent
/// clips, and again in its precision if that is below fp32, where the bounds must be looser.
void check_against_cpu(const AgentConfig& config);

/// The comparisons themselves, of two agents that were made alike. The candidate may round its
/// matmuls to `precision`. The updates are from the weights `before`.
void compare_actions(Agent& reference, Agent& candidate, Precision precision = Precision::fp32);
void compare_updates(const Policy& before, Agent& reference, Agent& candidate,
                     Precision precision = Precision::fp32);

}  // namespace qflint
