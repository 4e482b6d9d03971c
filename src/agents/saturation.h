#pragma once

#include <fmt/core.h>

#include <cmath>
#include <optional>
#include <span>

#include "qflint/warning.hpp"

namespace qflint {

/// Detects actors that are stuck in the flat ends of their tanh. Saturation alone is no problem, as
/// the best action is often at a bound. They are stuck if the critic's gradient points inwards.
class Saturation {
 public:
  /// `gradients` holds the gradient of -Q for each value in `actions`.
  void add(std::span<const float> actions, const float* gradients) {
    for (const float action : actions) {
      const float gradient = *gradients++;
      ++all_;
      if (std::abs(action) < 0.999F) continue;
      ++at_a_bound_;
      inwards_ += action * gradient > 0 ? 1 : 0;
    }
  }

  [[nodiscard]] std::optional<Warning> warning() const {
    if (all_ == 0 || at_a_bound_ < 0.7 * all_ || inwards_ < 0.15 * all_) return {};
    return Warning{"saturated_actor",
                   fmt::format("the actor is saturated: {:.0f}% of its action values are at their "
                               "bounds, where tanh passes no gradient. Set saturation_penalty to "
                               "about 1e-3, lower actor.optimizer.learning_rate, or normalise",
                               100 * at_a_bound_ / all_)};
  }

 private:
  double all_ = 0;
  double at_a_bound_ = 0;
  double inwards_ = 0;
};

}  // namespace qflint
