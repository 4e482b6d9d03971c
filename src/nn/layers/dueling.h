#pragma once

#include "nn/layers/kind.h"

namespace qflint::layers {

/// From V and then the advantages, Q = V + A - mean A.
struct Dueling : Kind {
  [[nodiscard]] const char* kind() const { return "dueling"; }

  ValueShape fit(Shapes inputs) {
    require(!inputs[0].picture && inputs[0].size() > 1, "it needs a value and then advantages");
    return {.width = inputs[0].size() - 1};
  }

  void forward(const Call& call) const {
    call.run(kernels::DuelingForward{call.input().floats(), call.output.floats(), call.rows,
                                     call.output.shape.width});
  }

  void backward(const Call& call) const {
    call.run(kernels::DuelingBackward{call.output.grad.data, call.input().grad.data, call.rows,
                                      call.output.shape.width});
  }
};

}  // namespace qflint::layers
