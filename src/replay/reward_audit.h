#pragma once

#include <cstdint>
#include <optional>

#include "qflint/warning.hpp"

namespace qflint {

/// Hindsight replay computes rewards from goals alone. This compares those rewards, for real steps,
/// with the ones that the environment returned.
class RewardAudit {
 public:
  void compare(float paid, float from_goals);

  [[nodiscard]] std::optional<Warning> warning() const;

 private:
  std::int64_t steps_ = 0;
  std::int64_t misses_ = 0;
  float paid_ = 0;  ///< These two are from the latest mismatch.
  float from_goals_ = 0;
};

}  // namespace qflint
