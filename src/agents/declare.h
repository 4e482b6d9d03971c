// The declarations of the agents' settings.
#pragma once

#include "agents/agent_config.h"

namespace qflint {

Settings declare(DqnSettings& settings);
Settings declare(PpoSettings& settings);
Settings declare(PqnSettings& settings);

/// Only the settings that the algorithm reads.
Settings declare(ActorCriticSettings& settings, ActorCritic::Algorithm algorithm);
inline Settings declare(ActorCriticChoice& choice) { return declare(choice, choice.algorithm); }

}  // namespace qflint
