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
  EnvFactory make_env;    ///< A preset's own environment. For a standard workload, noise.
  EnvFactory make_noise;  ///< Random data in the same spaces.
  bool learns = true;     ///< False for a workload that only collects.
  std::shared_ptr<Ranks> ranks = {};
};

std::vector<std::string> workload_names();

/// A standard workload by name, or else a preset or a file; with the flags applied.
Workload load_workload(const Arguments& arguments);

}  // namespace qflint::cli
