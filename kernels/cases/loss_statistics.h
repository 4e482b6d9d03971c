#pragma once

#include <cstring>
#include <limits>

#include "kernels/cases/trial.h"

namespace qflint::kernels::cases {

/// The statistics that a loss reports, and the sums that they should be.
class ReportedLoss {
 public:
  explicit ReportedLoss(Trial& trial) {
    std::vector<LossStatistics> before(1);
    std::memset(before.data(), 0, sizeof(LossStatistics));  // Its padding is read back too.
    before[0].loss = before[0].q = before[0].td_error = std::numeric_limits<float>::infinity();
    before[0].loss_sum = earlier_losses;
    statistics_ = trial.state("statistics", before);
  }

  [[nodiscard]] LossStatistics* data() const { return statistics_.data(); }

  void expect_means(const Sum& loss, const Sum& q, const Sum& td_error) const {
    const LossStatistics got = statistics_.values()[0];
    expect("statistics", {got.loss, got.q, got.td_error, got.loss_sum - earlier_losses},
           {loss.total(),
            q.total(),
            td_error.total(),
            {got.loss, ulp * std::abs(got.loss) + 0x1p-52 * earlier_losses}});
  }

 private:
  static constexpr double earlier_losses = 1e9;  // A float could not add to this.

  Array<LossStatistics> statistics_;
};

}  // namespace qflint::kernels::cases
