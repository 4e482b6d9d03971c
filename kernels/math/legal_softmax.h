#pragma once

#include "kernels/math/softmax.h"
#include "kernels/math/td_loss.h"

namespace qflint::kernels {

/// The logits Q / temperature of one row, shifted so that the best legal one is 0, for precision.
struct LegalLogits {
  /// `masks` may be null.
  QFLINT_HOST_DEVICE LegalLogits(const float* all, const std::uint8_t* masks, std::ptrdiff_t row,
                                 int count, float given_temperature)
      : q(all + row * count),
        mask(masks != nullptr ? masks + row * count : nullptr),
        best(best_action(q, mask, count)),
        temperature(given_temperature) {}

  QFLINT_HOST_DEVICE float operator()(int action) const {
    return mask != nullptr && mask[action] == 0 ? -INFINITY : (q[action] - q[best]) / temperature;
  }

  const float* q;
  const std::uint8_t* mask;
  int best;  ///< -1 if none is legal.
  float temperature;
};

}  // namespace qflint::kernels
