#pragma once

#include "kernels/math/host_device.h"
#include "kernels/ops/rescale.h"

namespace qflint::kernels {

/// A NaN stays a NaN. The two clamps are separate so that each compiles to one instruction.
QFLINT_HOST_DEVICE float rescale(const Rescaling& by, int column, float x) {
  const float z = (x - by.mean[column]) * by.scale[column];
  const float raised = z < by.low[column] ? by.low[column] : z;
  return raised > by.high[column] ? by.high[column] : raised;
}

QFLINT_HOST_DEVICE float back_through(const Rescaling& by, int column, float y, float grad) {
  return y > by.low[column] && y < by.high[column] ? grad * by.scale[column] : 0;
}

}  // namespace qflint::kernels
