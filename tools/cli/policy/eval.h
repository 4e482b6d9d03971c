#pragma once

#include <cstdint>

#include "cli/commands.h"
#include "envs/registry.h"
#include "qflint/policy.hpp"

namespace qflint::cli {

struct EvalSettings {
  EnvChoice env;
  int episodes = 100;
  std::int64_t seed = 0;
  std::int64_t max_steps = 0;
};

/// The environment that the policy was trained on, under any changes that the flags make.
EvalSettings read_eval_settings(const Arguments& arguments, const Policy& policy);

}  // namespace qflint::cli
