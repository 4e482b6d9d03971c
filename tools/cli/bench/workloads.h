// The shapes that qflint is benchmarked at.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agents/noise_env.h"
#include "cli/commands.h"
#include "train/config.h"

namespace qflint::cli {

struct Workload {
  RunConfig config;
  EnvFactory make_env;    ///< The real environment, or random data if the workload has none.
  EnvFactory make_noise;  ///< Random data in the same spaces.
  bool learns = true;     ///< False for a workload that only collects experience.
  std::shared_ptr<Ranks> ranks = {};
};

std::vector<std::string> workload_names();

/// A standard workload by name, or else a preset or a file; with the flags applied.
Workload load_workload(const Arguments& arguments);

}  // namespace qflint::cli
