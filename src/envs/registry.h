// The built-in environments by name.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/setting.h"
#include "qflint/env.hpp"

namespace qflint {

/// A built-in environment, or one that Python makes.
struct EnvChoice : EnvSettings {
  Value kwargs = {};  ///< Keyword arguments for an environment that Python makes.
  /// Whether each agent of a multi-agent task acts separately. If unset, they do if any of them has
  /// discrete actions.
  std::optional<bool> per_agent = false;
};

std::vector<std::string> env_names();

inline constexpr std::string_view library_prefix = "lib:";

/// Whether the name is "lib:PATH". Making such an environment runs the library's code, so its name
/// must come from the user, and never from a file that only stores it.
inline bool is_library(const EnvSettings& settings) {
  return settings.name.starts_with(library_prefix);
}

/// Whether only Python can make it: "gym:ID", "atari:GAME", "pettingzoo:ID", or "python:CLASS" if
/// it has no name.
bool is_hosted(const EnvSettings& settings);

/// Declares `name`, and the settings of the environment that `settings.name` now names, so that a
/// setting of some other environment is an unknown key. Refuses an unknown name.
Settings declare(EnvSettings& settings);

}  // namespace qflint
