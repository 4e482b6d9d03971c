#pragma once

#include "kernels/math/philox.h"
#include "kernels/ops/matrix.h"

namespace qflint::kernels {

/// TD3's target policy smoothing (Fujimoto et al., 2018), in place:
///
///   a = clamp(a + clamp(sigma * noise, -limit, limit), -1, 1)
///   noise = standard_normal(random_bits(draw, next_actions, row * size + column))
struct SmoothActions {
  static constexpr const char* name = "smooth_actions";

  Matrix actions;  ///< [rows][size]
  int rows;
  int size;
  float sigma;
  float limit;
  Draw draw;
};

}  // namespace qflint::kernels
