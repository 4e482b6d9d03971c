// The values of `format` in a file's metadata.
#pragma once

namespace qflint {

inline constexpr const char* policy_format = "qflint.policy";
inline constexpr const char* checkpoint_format = "qflint.checkpoint";

}  // namespace qflint
