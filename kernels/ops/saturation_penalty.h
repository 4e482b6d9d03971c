// Keeps an actor's tanh from saturating, where no gradient would bring it back. With a = tanh z:
//
//   loss      = weight * mean z^2
//   dloss/dz  = 2 weight z / (rows * size)
//
// z is not stored, so it is recovered as atanh a. Beyond `largest_action` a float is too coarse for
// that, so a is clamped there.
#pragma once

#include "kernels/ops/matrix.h"

namespace qflint::kernels {

struct SaturationPenalty {
  static constexpr const char* name = "saturation_penalty";
  static constexpr float largest_action = 0.9999F;  ///< z is about 5.

  Matrix actions;  ///< [rows][size]: a
  Matrix grad;     ///< [rows][size]: dloss/dz is added to it.
  int rows;
  int size;
  float weight;
};

}  // namespace qflint::kernels
