#pragma once

#include <cstddef>

namespace qflint::kernels {

/// target = tau * online + (1 - tau) * target. A tau of 1 copies exactly, whatever the target held.
struct UpdateTarget {
  static constexpr const char* name = "update_target";

  float* target;        ///< [size], aligned to 16 bytes.
  const float* online;  ///< Likewise.
  std::size_t size;
  float tau;
};

}  // namespace qflint::kernels
