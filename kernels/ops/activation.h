// An activation by itself, where it cannot be fused into the layer before it:
//
//   forward    y = f(z)
//   backward   dL/dz = dL/dy f'(z)
//
// math/activation.h has each f. The backward operation can also sum the gradients of branches.
#pragma once

#include "kernels/ops/matrix.h"
#include "qflint/settings.hpp"

namespace qflint::kernels {

/// Each matrix is [rows][columns].
struct ActivationForward {
  static constexpr const char* name = "activation_forward";

  Activation activation;
  int rows;
  int columns;
  Matrix input;
  Matrix output;
};

struct ActivationBackward {
  static constexpr const char* name = "activation_backward";

  Activation activation;
  int rows;
  int columns;
  Matrix saved;  ///< y if the activation is fusable, and otherwise z.
  Matrix output_grad;
  Matrix input_grad;        ///< It may be `output_grad` itself.
  bool accumulate = false;  ///< Add to `input_grad`, in place of overwriting it.
};

}  // namespace qflint::kernels
