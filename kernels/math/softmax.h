// A softmax over `count` classes. logit(i) returns each logit, or -infinity for an illegal action.
#pragma once

#include <cmath>

#include "kernels/math/host_device.h"

namespace qflint::kernels {

struct Softmax {
  template <class Logit>
  QFLINT_HOST_DEVICE Softmax(int count, const Logit& logit) : top(logit(0)) {
    for (int i = 1; i < count; ++i) {
      const float z = logit(i);
      mode = z > top ? i : mode;
      top = z > top ? z : top;
    }
    float weighted = 0;
    for (int i = 0; i < count; ++i) {
      const float z = logit(i) - top;
      const float e = expf(z);
      sum += e;
      weighted += e == 0 ? 0 : e * z;
    }
    log_sum = logf(sum);
    entropy = log_sum - weighted / sum;
  }

  [[nodiscard]] QFLINT_HOST_DEVICE float log_probability(float logit) const {
    return logit - top - log_sum;
  }

  /// Inverse-CDF sampling, from a `uniform` in [0, 1).
  template <class Logit>
  [[nodiscard]] QFLINT_HOST_DEVICE int sample(int count, const Logit& logit, float uniform) const {
    float below = 0;
    for (int i = 0; i < count; ++i) {
      below += expf(logit(i) - top);
      if (uniform * sum < below) return i;
    }
    return mode;
  }

  int mode = 0;
  float top;      ///< The highest logit, which is subtracted from each so that none overflows.
  float sum = 0;  ///< The sum of exp(logit - top).
  float log_sum;
  float entropy;
};

}  // namespace qflint::kernels
