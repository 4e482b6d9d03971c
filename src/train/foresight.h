// Whether a run will be able to save what it learns, found out before its first step.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "qflint/train.hpp"

namespace qflint {

/// A policy that no file can hold is refused if the run has a folder, and is otherwise warned of.
std::optional<Warning> foresee_policy_file(const Policy& policy, const TrainSettings& settings);

/// From the first checkpoint, which is at `path`, whether there is room for the last.
std::optional<Warning> foresee_last_checkpoint(const Agent& agent, const TrainSettings& settings,
                                               const std::filesystem::path& path);

/// Whether a run's config.toml can be read again.
std::optional<Warning> foresee_config_file(const std::string& toml);

}  // namespace qflint
