#pragma once

#include "nn/layers/kind.h"

namespace qflint::layers {

/// Q = V + A - mean A. The input is V and then the advantages.
struct Dueling : Kind {
  int atoms = 1;

  [[nodiscard]] const char* kind() const { return "dueling"; }

  void declare(Settings& list) { declare_atoms(list, atoms); }

  ValueShape fit(Shapes inputs) {
    require(!inputs[0].image && inputs[0].size() > atoms && inputs[0].size() % atoms == 0,
            "it needs a value and then advantages");
    return {.width = inputs[0].size() - atoms};
  }

  void forward(const Call& call) const {
    call.run(kernels::DuelingForward{call.input().floats(), call.output.floats(), call.rows,
                                     call.output.shape.width / atoms, atoms});
  }

  void backward(const Call& call) const {
    call.run(kernels::DuelingBackward{call.output.grad.data, call.input().grad.data, call.rows,
                                      call.output.shape.width / atoms, atoms});
  }
};

}  // namespace qflint::layers
