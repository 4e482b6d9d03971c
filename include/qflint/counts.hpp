#pragma once

#include <cstdint>

namespace qflint {

/// The counters of an agent's training progress.
struct Counts {
  std::int64_t steps = 0;  ///< Over all environments.
  std::int64_t updates = 0;
  std::int64_t episodes = 0;
};

}  // namespace qflint
