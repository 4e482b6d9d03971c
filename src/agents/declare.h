// The declarations of the agents' settings.
#pragma once

#include "core/setting.h"
#include "qflint/actor_critic.hpp"
#include "qflint/dqn.hpp"

namespace qflint {

Settings declare(DqnSettings& settings);

/// Only the settings that the algorithm reads.
Settings declare(ActorCriticSettings& settings, ActorCritic::Algorithm algorithm);

}  // namespace qflint
