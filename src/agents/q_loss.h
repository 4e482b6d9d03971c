#pragma once

#include <optional>
#include <vector>

#include "agents/plans.h"
#include "replay/batch.h"

namespace qflint {

/// A Q-network's targets and loss, scalar or distributional, with or without Munchausen's bonus.
class QLoss {
 public:
  /// The networks' outputs for the batch. A head is a network's return distributions if it has
  /// them, and otherwise its Q-values.
  struct Outputs {
    const float* head;            ///< The online network's head for s.
    float* grad;                  ///< Receives the gradient for `head`.
    const float* next_head;       ///< The target network's head for s'.
    const float* next_q_chooser;  ///< The Q-values that select the next action.
    const float* target_q;        ///< The target network's Q-values for s, for Munchausen.
  };

  QLoss(kernels::Device& device, const DqnPlan& plan, DeviceBatch& batch);

  /// Queues the td_errors and the gradient of the batch's first rows.
  void run(int rows, const Outputs& outputs, kernels::LossStatistics* statistics);

  /// Warns if the latest batch's returns did not fit the atoms. It waits for the device.
  void examine(std::vector<Warning>& found) const;

 private:
  void soften(int rows, const Outputs& outputs);
  void of_values(int rows, const Outputs& outputs, kernels::LossStatistics* statistics);
  void of_distributions(int rows, const Outputs& outputs, kernels::Atoms atoms,
                        kernels::LossStatistics* statistics);

  kernels::Device& device_;
  const DqnSettings& settings_;
  DeviceBatch& batch_;
  int actions_;
  WindowShape window_;
  std::optional<kernels::Atoms> atoms_;
  float target_min_ = static_cast<float>(settings_.target.min);
  float target_max_ = static_cast<float>(settings_.target.max);

  std::size_t soft_rows_ = settings_.munchausen.scale > 0 ? batch_.rows : 0;
  kernels::Buffer<float> soft_returns_{device_, soft_rows_};
  kernels::Buffer<float> next_policy_{device_, soft_rows_* actions_};
  kernels::Buffer<float> zeros_{device_, soft_rows_};
  const float* returns_ = (soft_rows_ > 0 ? soft_returns_ : batch_.returns).data();

  kernels::Buffer<float> targets_{device_, atoms_ ? batch_.slots.size() * atoms_->count : 0};
  kernels::Buffer<float> cut_{device_, atoms_ && atoms_->categorical ? 2 * batch_.slots.size() : 0};
};

}  // namespace qflint
