#pragma once

#include <cmath>

#include "kernels/math/gaussian.h"
#include "kernels/math/td_loss.h"
#include "kernels/ops/distribution_targets.h"

namespace qflint::kernels {

/// The Bellman backup of one row: how its target distribution follows from its next state.
class Backup {
 public:
  QFLINT_HOST_DEVICE Backup(const DistributionTargets& op, int row)
      : op_(op), start_(std::ptrdiff_t{row} * op.action_count), return_(op.returns[row]) {
    const std::uint8_t* mask = op.next_masks != nullptr ? op.next_masks + start_ : nullptr;
    if (op.discounts[row] != 0) {
      best_ = best_action(op.next_q_chooser + start_, mask, op.action_count);
    }
    discount_ = best_ < 0 ? 0 : op.discounts[row];
  }

  [[nodiscard]] QFLINT_HOST_DEVICE bool ends() const { return best_ < 0; }

  /// Calls visit(weight, logits or quantiles) for each action of the mixture.
  template <class Visit>
  QFLINT_HOST_DEVICE void for_each_action(const Visit& visit) const {
    const auto of = [&](int action) { return op_.next + (start_ + action) * op_.atoms.count; };
    if (ends()) return;
    if (op_.next_policy == nullptr) return visit(1.0F, of(best_));
    for (int action = 0; action < op_.action_count; ++action) {
      const float weight = op_.next_policy[start_ + action];
      if (weight != 0) visit(weight, of(action));
    }
  }

  [[nodiscard]] QFLINT_HOST_DEVICE float of(float next) const {
    return clamp_to(return_ + discount_ * next, op_.target_min, op_.target_max);
  }

  /// An atom's new position, as a fractional atom index, and how far it fell outside the support.
  struct Move {
    float place;
    float below;
    float above;
  };
  [[nodiscard]] QFLINT_HOST_DEVICE Move move(int atom) const {
    const Atoms& atoms = op_.atoms;
    const float z = of(atoms.z(atom));
    const float place = (z - atoms.low) / atoms.spacing();
    const auto last = static_cast<float>(atoms.count - 1);
    return {place > last ? last
            : place > 0  ? place
                         : 0,
            z < atoms.low ? atoms.low - z : 0, z > atoms.high ? z - atoms.high : 0};
  }

 private:
  const DistributionTargets& op_;
  std::ptrdiff_t start_;
  float return_;
  float discount_ = 0;
  int best_ = -1;
};

/// Projects the next state's probabilities `p` onto the atoms: writes a row's `targets` and `cut`.
inline void project(const DistributionTargets& op, int row, const Backup& backup, const float* p) {
  const int count = op.atoms.count;
  float* targets = op.targets + std::ptrdiff_t{row} * count;
  float below = 0;
  float above = 0;
  for (int i = 0; i < count; ++i) targets[i] = 0;
  for (int j = 0; j < (backup.ends() ? 1 : count); ++j) {
    const float mass = backup.ends() ? 1 : p[j];
    const Backup::Move move = backup.move(j);
    const int lower =
        static_cast<int>(move.place) < count - 1 ? static_cast<int>(move.place) : count - 2;
    const float share = move.place - static_cast<float>(lower);
    targets[lower] += mass * (1 - share);
    targets[lower + 1] += mass * share;
    below += mass * move.below;
    above += mass * move.above;
  }
  op.cut[std::ptrdiff_t{2} * row] = below;
  op.cut[std::ptrdiff_t{2} * row + 1] = above;
}

}  // namespace qflint::kernels
