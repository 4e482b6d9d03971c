#include <algorithm>

#include "kernels/eigen/kernels.h"
#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/policy_head.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/policy_head-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

/// Samples discrete actions by the inverse CDF: an action is the number of cumulative probabilities
/// that are at most its uniform random number.
HWY_FLATTEN void sample_choices(const SamplePolicy& op, const ExplorationDraw draw) {
  const Factors& factors = op.head.factors;
  for (std::ptrdiff_t first = 0; first < op.rows; first += lanes) {
    const int rows = std::min<int>(lanes, op.rows - first);
    const Columns logits(op.head.outputs + first * op.head.width, op.head.width, rows);
    HWY_ALIGN float each[lanes];
    Vector action = zero();
    for (int k = 0, column = 0; k < factors.count; ++k) {
      for (int i = 0; i < lanes; ++i) {
        each[i] = uniform_unit(draw.bits((first + i) * factors.count + k).x);
      }
      const Softmaxes pi(logits, column, factors.sizes[k]);
      const Vector point = load(each) * pi.sum;
      action *= broadcast(static_cast<float>(factors.sizes[k]));
      Vector below = zero();
      for (int i = 0; i < factors.sizes[k] - 1; ++i) {
        below += exponential(logits[column + i] - pi.top);
        action += hn::IfThenElseZero(hn::Ge(point, below), broadcast(1));
      }
      column += factors.sizes[k];
    }
    store(action, each);
    for (int i = 0; i < rows; ++i) op.choices[first + i] = static_cast<std::int32_t>(each[i]);
  }
}

HWY_FLATTEN void find_log_probabilities(const LogProbabilities& op) {
  for (int first = 0; first < op.rows; first += lanes) {
    const int rows = std::min<int>(lanes, op.rows - first);
    store_first(RowPolicies(op.head, op.taken, first, rows).log_probability,
                op.log_probabilities + first, rows);
  }
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(sample_choices);
HWY_EXPORT(find_log_probabilities);

void run(const Cores& /*cores*/, const SamplePolicy& op) {
  const ExplorationDraw draw(op.exploring);
  const auto is_masked = [](int flags) { return (flags & StepFlag::masked) != 0; };
  if (op.rows < 4 || op.head.log_std != nullptr || draw.rates.noise_scale == 0 ||
      std::any_of(op.exploring.flags, op.exploring.flags + op.rows, is_masked)) {
    return eigen::run(op);
  }
  HWY_DYNAMIC_DISPATCH(sample_choices)(op, draw);
  *op.exploring.draws = draw.next_draw();
}

void run(const Cores& /*cores*/, const LogProbabilities& op) {
  if (op.taken.masks != nullptr) return eigen::run(op);
  HWY_DYNAMIC_DISPATCH(find_log_probabilities)(op);
}

}  // namespace qflint::kernels::simd
#endif
