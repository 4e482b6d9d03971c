#pragma once

#include <cstddef>

#include "kernels/math/host_device.h"

namespace qflint::kernels {

/// target = tau * online + (1 - tau) * target. A tau of 1 copies exactly, whatever the target held.
struct UpdateTarget {
  static constexpr const char* name = "update_target";

  float* target;        ///< [size], aligned to 16 bytes.
  const float* online;  ///< Likewise.
  std::size_t size;
  float tau;
  const float* due_tau = nullptr;  ///< Optional, from TargetClock: it takes the place of `tau`.

  /// The tau to apply. If it is 0, nothing is done.
  [[nodiscard]] QFLINT_HOST_DEVICE float rate() const {
    return due_tau != nullptr ? *due_tau : tau;
  }
};

}  // namespace qflint::kernels
