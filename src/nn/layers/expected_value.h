#pragma once

#include "nn/layers/kind.h"

namespace qflint::layers {

/// Reduces each action's distribution of returns to its mean, the Q-value.
struct ExpectedValue : Kind {
  int atoms = 0;
  bool categorical = false;
  double low = 0;
  double high = 0;

  [[nodiscard]] const char* kind() const { return "expected_value"; }

  void declare(Settings& list) {
    list.add("atoms", atoms, {2, kernels::max_atoms}, "Values for each action.");
    list.add("categorical", categorical, "Logits of evenly spaced atoms, or else quantiles.");
    list.add("low", low, {-max_return, max_return}, "The lowest atom.");
    list.add("high", high, {-max_return, max_return}, "The highest atom.");
  }

  ValueShape fit(Shapes inputs) {
    require(atoms > 0 && !inputs[0].image && inputs[0].size() % atoms == 0,
            "it needs {} values for each action", atoms);
    require(!categorical || support().spacing() > 1e-30F, "its last atom must be above its first");
    return {.width = inputs[0].size() / atoms};
  }

  [[nodiscard]] kernels::Atoms support() const {
    return {atoms, categorical, static_cast<float>(low), static_cast<float>(high)};
  }

  [[nodiscard]] kernels::ExpectedValues operation(const Call& call) const {
    return {support(), std::ptrdiff_t{call.rows} * call.output.shape.width, call.input().floats(),
            call.output.floats()};
  }

  void forward(const Call& call) const { call.run(operation(call)); }

  void backward(const Call& call) const {
    call.run(kernels::ExpectedValuesBackward{operation(call), call.output.grad.data,
                                             call.input().grad.data});
  }

  static constexpr double max_return = 1e30;
};

}  // namespace qflint::layers
