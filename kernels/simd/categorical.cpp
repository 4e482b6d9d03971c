// The targets and the loss of a categorical (C51) head. Most of their time is spent in softmaxes.
#include <algorithm>

#include "kernels/eigen/kernels.h"
#include "kernels/eigen/loss_sums.h"
#include "kernels/math/distribution_targets.h"
#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/categorical.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/softmax-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

HWY_FLATTEN void find_categorical_targets(const DistributionTargets op) {
  const int count = op.atoms.count;
  HWY_ALIGN float mixture[max_atoms];
  for (int row = 0; row < op.rows; ++row) {
    const Backup backup(op, row);
    for (int i = 0; i < count; i += lanes) store(zero(), mixture + i);
    backup.for_each_action([&](float weight, const float* logits) HWY_ATTR {
      const UnnormalisedSoftmax next(logits, op.atoms);
      const Vector share = broadcast(weight / next.sum);
      for (int i = 0; i < count; i += lanes) {
        store(hn::MulAdd(share, load(next.exps + i), load(mixture + i)), mixture + i);
      }
    });
    project(op, row, backup, mixture);
  }
}

HWY_FLATTEN void find_categorical_loss(const CategoricalLoss op) {
  const int count = op.atoms.count;
  eigen::LossSums sums;
  std::fill_n(op.grad, std::ptrdiff_t{op.rows} * op.action_count * count, 0.0F);
  for (std::ptrdiff_t row = 0; row < op.rows; ++row) {
    const std::ptrdiff_t taken = (row * op.action_count + op.actions[row]) * count;
    const UnnormalisedSoftmax own(op.logits + taken, op.atoms);
    const float weight = op.weights != nullptr ? op.weights[row] : 1;
    const Vector log_sum = broadcast(std::log(own.sum));
    const Vector share = broadcast(weight / static_cast<float>(op.rows));
    Vector losses = zero();
    for (int i = 0; i < count; i += lanes) {
      const Vector m = load_first(op.targets + row * count + i, count - i);
      const Vector shifted = load_first(op.logits + taken + i, count - i) - broadcast(own.top);
      losses = hn::MulAdd(m, log_sum - shifted, losses);
      const Vector slope = hn::MulSub(load(own.exps + i), broadcast(1 / own.sum), m);
      store_first(slope * share, op.grad + taken + i, count - i);
    }
    const float loss = op.td_errors[row] = sum_of(losses);
    sums.add(weight * loss, own.mean, loss);
  }
  sums.report(op.rows, op.statistics);
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(find_categorical_targets);
HWY_EXPORT(find_categorical_loss);

void run(const Cores& /*cores*/, const DistributionTargets& op) {
  if (!op.atoms.categorical) return eigen::run(op);
  HWY_DYNAMIC_DISPATCH(find_categorical_targets)(op);
}

void run(const Cores& /*cores*/, const CategoricalLoss& op) {
  HWY_DYNAMIC_DISPATCH(find_categorical_loss)(op);
}

}  // namespace qflint::kernels::simd
#endif
