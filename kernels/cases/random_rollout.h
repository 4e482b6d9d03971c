#pragma once

#include "kernels/cases/trial.h"

namespace qflint::kernels::cases {

/// A rollout with some steps skipped, whose samples lie in the store's slots from the last back.
struct RandomRollout {
  RandomRollout(Trial& trial, int steps, int environments, double skipped_share)
      : size(steps * environments), slots(size), flags(size) {
    for (int i = 0; i < size; ++i) {
      const bool skipped = i > 0 && trial.chance(skipped_share);
      slots[i] = skipped ? -1 : size - 1 - i;
      flags[i] = skipped ? StepFlag::skipped : trial.chance(0.2) ? StepFlag::starts : 0;
    }
    view = {steps, environments, trial.input("rollout slots", slots).data(),
            trial.input("rollout flags", flags).data()};
  }

  int size;
  std::vector<std::int32_t> slots;
  std::vector<std::uint8_t> flags;
  Rollout view = {};
};

}  // namespace qflint::kernels::cases
