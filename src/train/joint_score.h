#pragma once

#include <optional>

#include "core/ranks.h"
#include "qflint/train.hpp"

namespace qflint {

/// The score of all the ranks' episodes together. If just one rank has any, it is that one's.
std::optional<Score> joint_score(Ranks& ranks, const std::optional<Score>& own);

}  // namespace qflint
