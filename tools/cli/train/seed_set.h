#pragma once

#include <string>

#include "cli/train/seed_list.h"
#include "train/config.h"

namespace qflint::cli {

/// One run for each of several seeds. Its folder holds their folders, and a config.toml with
/// `seeds`.
struct SeedSet {
  RunConfig config;
  Seeds seeds;
  std::string name;  ///< For runs/NAME-N, if the settings have no folder.
  int jobs;          ///< Runs at a time; 0 is as many as fit.
};

/// Trains or resumes the runs, and prints their scores. Returns false if any failed.
bool train_set(SeedSet set, bool json);

}  // namespace qflint::cli
