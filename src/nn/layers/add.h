#pragma once

#include "nn/layers/kind.h"

namespace qflint::layers {

/// The sum that closes a residual block.
struct Add : Kind {
  static constexpr Traits traits = {.inputs = 2, .strided = true, .fuses = true};

  [[nodiscard]] const char* kind() const { return "add"; }

  ValueShape fit(Shapes inputs) {
    require(inputs[0] == inputs[1], "a residual block must give the shape that it is given");
    return inputs[0];
  }

  void forward(const Call& call) const {
    call.run(kernels::Add{call.output.activation, call.rows, call.output.shape.size(),
                          call.inputs[0].matrix(), call.inputs[1].matrix(), call.output.matrix()});
  }

  void backward(const Call& call) const {
    for (const Operand& input : call.inputs) {
      if (input.grad.data == nullptr) continue;
      call.run(kernels::Rearrange{call.output.grad, input.grad, call.rows, 1, input.grad_count});
    }
  }
};

}  // namespace qflint::layers
