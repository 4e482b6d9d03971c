#pragma once

#include "nn/layers/kind.h"

namespace qflint::layers {

/// Flattens each input to a row and concatenates them. If they are already adjacent in memory,
/// nothing is copied.
struct Concat : Kind {
  static constexpr Traits traits = {.inputs = 0, .reads = Reads::rows, .strided = true};

  [[nodiscard]] const char* kind() const { return "concat"; }

  ValueShape fit(Shapes inputs) {
    double size = 0;
    for (const ValueShape& input : inputs) size += input.size();
    require(size <= max_values, "a layer holds at most {} values for each example", max_values);
    return {.width = static_cast<int>(size)};
  }

  void forward(const Call& call) const {
    kernels::Matrix y = call.output.matrix();
    for (const Operand& x : call.inputs) {
      const int depth = x.shape.interleaving();
      call.run(kernels::Rearrange{x.matrix(), y, call.rows, x.shape.size() / depth, depth});
      y = y.from(x.shape.size());
    }
  }

  void backward(const Call& call) const {
    kernels::Matrix grad = call.output.grad;
    for (const Operand& x : call.inputs) {
      const int depth = x.shape.interleaving();
      if (x.grad.data != nullptr) {
        call.run(kernels::Rearrange{grad.from(x.grad_begin), x.grad, call.rows, depth,
                                    x.grad_count / depth});
      }
      grad = grad.from(x.shape.size());
    }
  }
};

}  // namespace qflint::layers
