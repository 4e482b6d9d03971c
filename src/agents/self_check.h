// A GPU is compared with the CPU before an agent relies on it.
#pragma once

#include <memory>

#include "agents/single_learner.h"

namespace qflint {

/// Every public constructor calls this. It runs `check_against_cpu` if the device needs that.
std::unique_ptr<Learner> make_checked_learner(const AgentConfig& config);
/// The same for an agent that has a single learner, not one per group.
std::unique_ptr<SingleLearner> make_checked_single(const AgentConfig& config);

/// Acts and makes one update on the config's device and on the CPU, from the same weights and the
/// same random steps, and throws if they disagree. It runs in fp32, then with gradient clipping if
/// the agent uses it, then with looser tolerances in the agent's precision if that is lower.
void check_against_cpu(const AgentConfig& config);

/// The comparisons themselves, for two agents with the same settings. The candidate may round its
/// matmuls to `precision`. Both updates started from the weights `before`.
void compare_actions(Agent& reference, Agent& candidate, Precision precision = Precision::fp32);
void compare_updates(const Policy& before, Agent& reference, Agent& candidate,
                     Precision precision = Precision::fp32);

}  // namespace qflint
