#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace qflint::cli {

/// The runs that share a curve.
struct RunGroup {
  std::string label;
  std::vector<std::filesystem::path> files;  ///< Each run's CSV file of metrics.
};

/// Each argument is a run's folder, a folder with runs in it, or a CSV file, with or without
/// "LABEL=" before it. Runs of one label are a group, and so are unlabelled runs in one folder
/// whose settings differ only in the seed and the length.
std::vector<RunGroup> group_runs(std::span<const std::string> arguments);

}  // namespace qflint::cli
