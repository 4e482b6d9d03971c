#pragma once

#include <cmath>

#include "kernels/math/host_device.h"
#include "kernels/ops/normalise.h"

namespace qflint::kernels {

/// Normalises value `i` of an observation. The clamp keeps a value that has hardly varied so far
/// from exploding.
QFLINT_HOST_DEVICE float normalise(const Normalisation& statistics, int i, float x) {
  if (statistics.mean == nullptr) return x;
  const float z = (x - statistics.mean[i]) * statistics.inverse_std[i];
  const float limit = statistics.limit;
  return z < -limit ? -limit : z > limit ? limit : z;
}

QFLINT_HOST_DEVICE Moments merged(const Moments& a, const Moments& b) {
  if (b.count == 0) return a;
  const double count = a.count + b.count;
  const double gap = b.mean - a.mean;
  const double mean = a.mean + gap * b.count / count;
  return {count, mean,
          a.squared_deviations + b.squared_deviations + gap * (b.mean - mean) * b.count};
}

template <class Op>
QFLINT_HOST_DEVICE void take_batch(const Op& op, int column, const Moments& batch) {
  if (batch.count == 0) return;
  if (op.statistics == nullptr) {
    op.moments[column] = batch;
    return;
  }
  const Moments all = op.moments[column] = merged(op.moments[column], batch);
  op.statistics[column] = static_cast<float>(all.mean);
  op.statistics[op.columns + column] =
      static_cast<float>(1 / sqrt(all.squared_deviations / all.count + 1e-8));
}

QFLINT_HOST_DEVICE void merge_column(const MergeMoments& op, int column) {
  Moments joined = {};
  for (std::ptrdiff_t batch = 0; batch < op.batches; ++batch) {
    Moments& part = op.parts[batch * op.columns + column];
    joined = merged(joined, part);
    part.count = 0;
  }
  take_batch(op, column, joined);
}

}  // namespace qflint::kernels
