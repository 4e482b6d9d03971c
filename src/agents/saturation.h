#pragma once

#include <fmt/core.h>

#include <cmath>
#include <optional>
#include <span>

#include "qflint/warning.hpp"

namespace qflint {

/// Tells whether actors are stuck at the ends of their tanh. To be there is no fault, since the
/// best action is often at a bound. They are stuck if the critic would have them come back.
class Saturation {
 public:
  /// `gradients` are those of -Q, for each of the actions.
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
