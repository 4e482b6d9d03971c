// How closely an int8 policy follows its original.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/commands.h"
#include "qflint/train.hpp"

namespace qflint::cli {

struct Agreement {
  /// Continuous actions agree if each component is within this fraction of its range.
  static constexpr double tolerance = 0.01;

  std::int64_t actions = 0;
  std::int64_t same = 0;
  /// The two scores, on the same episodes. A policy that names no environment is given random
  /// observations, and has no score.
  std::optional<Score> original = {};
  std::optional<Score> rounded = {};
  std::vector<Warning> warnings = {};

  [[nodiscard]] double share() const {
    return static_cast<double>(same) / static_cast<double>(actions);
  }
};

/// Compares the two policies' actions in the states that the original visits.
Agreement compare(Policy original, Policy rounded, const Arguments& arguments);

std::string describe(const Agreement& agreement);
void put_agreement(Value& object, const Agreement& agreement);

}  // namespace qflint::cli
