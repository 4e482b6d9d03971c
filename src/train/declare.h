#pragma once

#include "core/setting.h"
#include "qflint/train.hpp"

namespace qflint {

/// Declares all but the folder, `resume`, the notes, and the seed, which the agent declares.
Settings declare(TrainSettings& settings);

}  // namespace qflint
