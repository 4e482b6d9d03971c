#pragma once

#include <array>

#include "kernels/math/activation.h"
#include "nn/layers/kind.h"

namespace qflint::layers {

inline constexpr std::array activation_names = {"identity",   "relu", "tanh", "elu",
                                                "leaky_relu", "gelu", "silu"};

/// An activation function. Where possible it is fused into the preceding layer, and then this layer
/// never runs.
struct Activate : Kind {
  static constexpr Traits traits = {.listed = true, .strided = true};

  Activation function = Activation::relu;

  [[nodiscard]] const char* kind() const {
    return activation_names.at(static_cast<std::size_t>(function));
  }

  ValueShape fit(Shapes inputs) { return inputs[0]; }

  void forward(const Call& call) const {
    call.run(kernels::ActivationForward{function, call.rows, call.output.shape.size(),
                                        call.input().matrix(), call.output.matrix()});
  }

  void backward(const Call& call) const {
    const Operand& saved = kernels::is_fusable(function) ? call.output : call.input();
    call.run(kernels::ActivationBackward{function, call.rows, saved.shape.size(), saved.matrix(),
                                         call.output.grad, call.input().grad});
  }
};

}  // namespace qflint::layers
