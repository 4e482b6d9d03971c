// The declarations of the agents' settings.
#pragma once

#include "agents/agent_config.h"
#include "qflint/background.hpp"

namespace qflint {

Settings declare(DqnSettings& settings);
Settings declare(PpoSettings& settings);
Settings declare(PqnSettings& settings);

/// Declares only the settings that this algorithm uses.
Settings declare(ActorCriticSettings& settings, ActorCritic::Algorithm algorithm);
inline Settings declare(ActorCriticVariant& choice) { return declare(choice, choice.algorithm); }

/// Declares the table `sequence`, which has an effect only if one of the networks is recurrent.
void declare_sequence(Settings& list, SequenceSettings& settings, bool from_replay,
                      const std::string& table, const std::function<bool()>& is_recurrent);

Settings declare(TeamSettings& settings);

Settings declare(BackgroundSettings& settings);

}  // namespace qflint
