#pragma once

#include <cstddef>

#include "kernels/math/host_device.h"

namespace qflint::kernels {

/// Rows of floats in device memory, `stride` floats apart. The operation gives the sizes. No
/// alignment is guaranteed, and the memory between rows may belong to another matrix.
struct Matrix {
  float* data = nullptr;
  int stride = 0;

  [[nodiscard]] QFLINT_HOST_DEVICE float* row(int index) const {
    return data + static_cast<std::ptrdiff_t>(index) * stride;
  }

  /// The same rows, from `column` on.
  [[nodiscard]] QFLINT_HOST_DEVICE Matrix from(int column) const { return {data + column, stride}; }
};

}  // namespace qflint::kernels
