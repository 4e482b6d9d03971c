#pragma once

#include "nn/layers/kind.h"

namespace qflint::layers {

/// The mean of a sequence over its tokens, excluding padding.
struct MeanPool : Kind {
  static constexpr Traits traits = {.reads = Reads::sequences};

  [[nodiscard]] const char* kind() const { return "mean_pool"; }
  ValueShape fit(Shapes inputs) { return {.width = inputs[0].channels}; }

  void forward(const Call& call) const {
    call.run(kernels::MeanPoolForward{call.sentences(), call.output.shape.width,
                                      call.input().floats(), call.output.floats()});
  }

  void backward(const Call& call) const {
    call.run(kernels::MeanPoolBackward{call.sentences(), call.output.shape.width,
                                       call.output.grad.data, call.input().grad.data});
  }
};

}  // namespace qflint::layers
