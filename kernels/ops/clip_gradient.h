#pragma once

#include <cstddef>

namespace qflint::kernels {

/// scale = min(1, max_norm / (|gradients| + 1e-6)), as in PyTorch's clip_grad_norm_. Adam applies
/// the scale as it reads, which saves a pass over the gradients. If the squared norm is not a
/// finite float, the scale is NaN rather than 0, which makes the divergence visible.
struct ClipGradient {
  static constexpr const char* name = "clip_gradient";

  const float* gradients;  ///< [size]
  std::size_t size;
  float max_norm;
  float* scale;  ///< [1]
};

}  // namespace qflint::kernels
