// The declarations of the agents' settings.
#pragma once

#include "core/setting.h"
#include "qflint/dqn.hpp"

namespace qflint {

Settings declare(DqnSettings& settings);

}  // namespace qflint
