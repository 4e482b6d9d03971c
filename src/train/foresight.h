// Checks, before a run's first step, that it will be able to save what it learns.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "qflint/train.hpp"

namespace qflint {

/// If the policy cannot be saved, this refuses a run that has a folder, and warns for any other.
std::optional<Warning> foresee_policy_file(const Policy& policy, const TrainSettings& settings);

/// Warns if the last checkpoint will not fit on disk, extrapolating from the first, at `path`.
std::optional<Warning> foresee_last_checkpoint(const Agent& agent, const TrainSettings& settings,
                                               const std::filesystem::path& path);

/// Warns if the run's config.toml could not be read back.
std::optional<Warning> foresee_config_file(const std::string& toml);

}  // namespace qflint
