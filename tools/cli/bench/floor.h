#pragma once

#include "train/config.h"

namespace qflint::cli {

/// The dense arithmetic of one update. It is nominal: work that is known to be zero counts too.
double multiply_adds_to_learn(const AgentSettings& settings, const Env& env);

/// That of one action.
double multiply_adds_to_act(Agent& agent);

}  // namespace qflint::cli
