#pragma once

#include "train/config.h"

namespace qflint::cli {

/// The nominal multiply-adds of one update. Products that are known to be zero count too.
double multiply_adds_to_learn(const AgentSettings& settings, const Env& env);

/// The multiply-adds of choosing one action.
double multiply_adds_to_act(Agent& agent);

}  // namespace qflint::cli
