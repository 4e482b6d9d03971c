#pragma once

#include "nn/layers/kind.h"

namespace qflint::layers {

/// Where an observation, an action or another network's output comes in. It does nothing.
struct Input : Kind {
  [[nodiscard]] const char* kind() const { return "input"; }
  ValueShape fit(Shapes /*inputs*/) { refuse("an input has no inputs of its own"); }
  void forward(const Call& /*call*/) const {}
  void backward(const Call& /*call*/) const {}
};

}  // namespace qflint::layers
