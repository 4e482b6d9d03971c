#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/file.h"
#include "train/config.h"

namespace qflint::cli {

/// What became of one of several runs.
struct Outcome {
  enum class Status { waiting, running, finished, stopped, failed };

  Status status = Status::waiting;
  Progress progress = {};
  Value result = {};       ///< A single run's --json result, if it finished or was stopped.
  std::string error = {};  ///< The error message, if it failed.
};

/// Trains `jobs` runs at a time, each on a thread of its own with its share of the cores, under one
/// progress bar. A run that fails leaves the others going. A signal stops those that are running,
/// and leaves the rest waiting. `lock` is on the folder that holds all of theirs.
std::vector<Outcome> train_side_by_side(std::span<const RunConfig> configs, int jobs,
                                        const FolderLock& lock);

/// The number of runs at a time that the cores and the device's memory allow.
int default_jobs(const RunConfig& config, const std::string& device);

}  // namespace qflint::cli
