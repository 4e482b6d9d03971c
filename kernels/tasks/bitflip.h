#pragma once

#include "kernels/tasks/task.h"

namespace qflint::kernels::tasks {

/// Bit flipping (Andrychowicz et al., 2017): action i flips bit i, and each step costs 1 until the
/// bits equal a goal, within as many steps as there are bits.
struct BitFlip {
  using State = float;  ///< A bit, as -1 or 1. The current bits come first, then the goal's.

  static constexpr float success_reward = 0;
  static constexpr float failure_reward = -1;

  int size = 1;
  int time_limit = size;

  [[nodiscard]] QFLINT_HOST_DEVICE int states() const { return 2 * size; }

  [[nodiscard]] ObservationSpace observation_space() const {
    return {.shape = {2 * size},
            .goal = Goal{.size = size,
                         .achieved = 0,
                         .desired = size,
                         .success_reward = success_reward,
                         .failure_reward = failure_reward}};
  }
  [[nodiscard]] ActionSpace action_space() const { return {.count = size}; }

  QFLINT_HOST_DEVICE void reset(float* bits, Random& random) const {
    do {
      for (int i = 0; i < 2 * size; ++i) bits[i] = random.index(2) == 1 ? 1 : -1;
    } while (solved(bits));
  }

  QFLINT_HOST_DEVICE Outcome step(float* bits, Action action, Random& /*random*/) const {
    bits[action.index] *= -1;
    if (!solved(bits)) return {.reward = failure_reward};
    return {.reward = success_reward, .terminated = true, .success = true};
  }

  QFLINT_HOST_DEVICE void observe(const float* bits, float* observation) const {
    for (int i = 0; i < 2 * size; ++i) observation[i] = bits[i];
  }

  QFLINT_HOST_DEVICE bool solved(const float* bits) const {
    int same = 0;
    while (same < size && bits[same] == bits[size + same]) ++same;
    return same == size;
  }
};

}  // namespace qflint::kernels::tasks
