// Python flattens a Gymnasium space into one vector or one discrete action, and records how in a
// policy's note "spaces". A program in another language has to do the same by hand.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/model.h"

namespace qflint {

inline constexpr std::string_view flattening_title =
    "How Gymnasium's observation (obs) and action (act) are flattened";

/// Says where each entry of the original spaces is, in lines such as `observation[4..6]:
/// obs["arm"]` and `action / 3 % 5: act.flat[0]`. There are none for a space that needed no
/// flattening.
std::vector<std::string> describe_flattening(const PolicyModel& model);

}  // namespace qflint
