#pragma once

#include "qflint/dynamics.hpp"

namespace qflint::test {

/// A user's task, whose steps are random too: stagger to the right.
struct Walk {
  using State = float;

  int time_limit = 9;
  float prize = 1;

  static ObservationSpace observation_space() { return {.shape = {1}}; }
  static ActionSpace action_space() { return {.count = 2}; }

  static QFLINT_HOST_DEVICE void reset(float& place, dynamics::Random& random) {
    place = static_cast<float>(random.index(3));
  }
  QFLINT_HOST_DEVICE dynamics::Outcome step(float& place, dynamics::Action action,
                                            dynamics::Random& random) const {
    place += static_cast<float>(2 * action.index - random.index(3));
    return {.reward = place > 4 ? prize : 0, .terminated = place > 4};
  }
  static QFLINT_HOST_DEVICE void observe(const float& place, float* seen) { seen[0] = place; }
};

}  // namespace qflint::test
