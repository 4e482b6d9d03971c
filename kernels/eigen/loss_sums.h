#pragma once

#include <cmath>

#include "kernels/ops/td_loss.h"

namespace qflint::kernels::eigen {

/// Accumulates a batch's LossStatistics.
class LossSums {
 public:
  void add(float loss, float q, float td_error) {
    loss_ += loss;
    q_ += q;
    td_error_ += std::abs(td_error);
  }

  void report(int rows, LossStatistics* statistics) const {
    if (statistics == nullptr) return;
    statistics->loss = static_cast<float>(loss_ / rows);
    statistics->q = static_cast<float>(q_ / rows);
    statistics->td_error = static_cast<float>(td_error_ / rows);
    statistics->loss_sum += statistics->loss;
  }

 private:
  double loss_ = 0;
  double q_ = 0;
  double td_error_ = 0;
};

}  // namespace qflint::kernels::eigen
