#include "agents/q_loss.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace qflint {

QLoss::QLoss(kernels::Device& device, const DqnPlan& plan, DeviceBatch& batch)
    : device_(device),
      settings_(plan.settings),
      batch_(batch),
      actions_(plan.policy.action.count),
      window_(plan.window),
      atoms_(atoms_of(plan.network)) {}

void QLoss::run(int rows, const Outputs& outputs, kernels::LossStatistics* statistics) {
  if (soft_rows_ > 0) soften(rows, outputs);
  if (atoms_) return of_distributions(rows, outputs, *atoms_, statistics);
  of_values(rows, outputs, statistics);
}

/// td_error = Q(s, a) - (R + discount * Qtarget(s', a*)), where a* = argmax of `next_q_chooser`.
void QLoss::of_values(int rows, const Outputs& outputs, kernels::LossStatistics* statistics) {
  // Munchausen's returns already include the bootstrap value.
  const float* discounts = (soft_rows_ > 0 ? zeros_ : batch_.discounts).data();
  device_.run(kernels::TdLoss{.rows = rows,
                              .action_count = actions_,
                              .q = outputs.head,
                              .next_q = outputs.next_head,
                              .next_q_chooser = outputs.next_q_chooser,
                              .next_masks = batch_.next_masks.data(),
                              .actions = batch_.choices(),
                              .returns = returns_,
                              .discounts = discounts,
                              .weights = batch_.weights.data(),
                              .loss = settings_.loss,
                              .target_min = target_min_,
                              .target_max = target_max_,
                              .td_errors = batch_.td_errors.data(),
                              .grad = outputs.grad,
                              .statistics = window_.members == 1 ? statistics : nullptr});
  if (window_.members == 1) return;
  device_.run(kernels::VdnLoss{rows, window_.members, window_.steps(), actions_, outputs.head,
                               batch_.choices(), batch_.weights.data(), batch_.presence.data(),
                               settings_.loss, batch_.td_errors.data(), outputs.grad, statistics});
}

/// Z(s, a) moves towards the distribution of R + discount * Ztarget(s', a*).
void QLoss::of_distributions(int rows, const Outputs& outputs, kernels::Atoms atoms,
                             kernels::LossStatistics* statistics) {
  device_.run(kernels::DistributionTargets{.atoms = atoms,
                                           .rows = rows,
                                           .action_count = actions_,
                                           .next = outputs.next_head,
                                           .next_q_chooser = outputs.next_q_chooser,
                                           .next_masks = batch_.next_masks.data(),
                                           .next_policy = next_policy_.data(),
                                           .returns = returns_,
                                           .discounts = batch_.discounts.data(),
                                           .target_min = target_min_,
                                           .target_max = target_max_,
                                           .targets = targets_.data(),
                                           .cut = cut_.data()});
  if (atoms.categorical) {
    device_.run(kernels::CategoricalLoss{atoms, rows, actions_, outputs.head, batch_.choices(),
                                         targets_.data(), batch_.weights.data(),
                                         batch_.td_errors.data(), outputs.grad, statistics});
  } else {
    device_.run(kernels::QuantileLoss{rows, actions_, atoms.count, atoms.count, outputs.head,
                                      batch_.choices(), targets_.data(), batch_.weights.data(), 1,
                                      batch_.td_errors.data(), outputs.grad, statistics});
  }
}

void QLoss::soften(int rows, const Outputs& outputs) {
  const MunchausenSettings& munchausen = settings_.munchausen;
  device_.run(kernels::Munchausen{.rows = rows,
                                  .action_count = actions_,
                                  .temperature = static_cast<float>(munchausen.temperature),
                                  .scale = static_cast<float>(munchausen.scale),
                                  .floor = static_cast<float>(munchausen.floor),
                                  .q = outputs.target_q,
                                  .next_q_chooser = outputs.next_q_chooser,
                                  .masks = batch_.masks.data(),
                                  .next_masks = batch_.next_masks.data(),
                                  .actions = batch_.choices(),
                                  .returns = batch_.returns.data(),
                                  .discounts = batch_.discounts.data(),
                                  .next_q = atoms_ ? nullptr : outputs.next_head,
                                  .soft_returns = soft_returns_.data(),
                                  .next_policy = next_policy_.data()});
}

/// Mass on an end atom is not a problem in itself, since the return may really be that value. But
/// whatever is clipped from each target is lost again at every backup over the horizon.
void QLoss::examine(std::vector<Warning>& found) const {
  if (!atoms_ || !atoms_->categorical) return;
  const std::vector<float> cuts = cut_.to_vector();
  double sums[2] = {};
  for (std::size_t i = 0; i < cuts.size(); ++i) sums[i % 2] += cuts[i];
  const bool above = sums[1] > sums[0];
  const double mean = sums[above ? 1 : 0] / batch_.rows;
  const double per_backup = 1 - std::pow(settings_.gamma, settings_.replay.n_step);
  if (mean < std::max(per_backup, 0.01) * 0.1 * (atoms_->high - atoms_->low)) return;
  found.push_back(
      {"atoms_too_narrow",
       fmt::format("returns pile up at the {} atom, {}: the last batch's targets lost {:.2g} on "
                   "average there. {} network.value_{}, scale the rewards down, or use quantiles",
                   above ? "last" : "first", above ? atoms_->high : atoms_->low, mean,
                   above ? "Raise" : "Lower", above ? "max" : "min")});
}

}  // namespace qflint
