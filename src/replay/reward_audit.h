#pragma once

#include <cstdint>
#include <optional>

#include "qflint/warning.hpp"

namespace qflint {

/// Hindsight works out rewards from goals alone. This compares what that gives for real steps with
/// what the environment paid for them.
class RewardAudit {
 public:
  void compare(float paid, float from_goals);

  [[nodiscard]] std::optional<Warning> warning() const;

 private:
  std::int64_t steps_ = 0;
  std::int64_t misses_ = 0;
  float paid_ = 0;  ///< These two are of the latest miss.
  float from_goals_ = 0;
};

}  // namespace qflint
