// ppo_row of math/ppo_loss.h, a vector of rows at a time.
#include "kernels/math/ppo_loss.h"

#include <algorithm>

#include "kernels/eigen/kernels.h"
#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/ppo_loss.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/policy_head-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

HWY_INLINE void ppo_rows(const PpoLoss& op, AdvantageScale by, int first, double* totals,
                         double* log_std_grad) {
  const int rows = std::min<int>(lanes, op.rows - first);
  const auto read = [&](const float* column) HWY_ATTR { return load_first(column + first, rows); };
  const Vector one = broadcast(1);
  const Vector weight = op.weights != nullptr ? read(op.weights) : one;
  const auto counts = hn::And(hn::FirstN(floats, rows), hn::Gt(weight, broadcast(0)));
  const auto total = [&](Vector terms)
                         HWY_ATTR { return sum_of(hn::IfThenElseZero(counts, terms)); };
  const Vector per_row = weight * broadcast(1.0F / static_cast<float>(op.rows));
  const Vector clip = broadcast(op.clip);

  const RowPolicies pi(op.head, op.taken, first, rows);
  const Vector advantage = (read(op.advantages) - broadcast(by.mean)) * broadcast(by.scale);
  const Vector log_ratio =
      hn::IfThenElseZero(counts, pi.log_probability - read(op.old_log_probabilities));
  const Vector ratio = exponential(log_ratio);
  const Vector plain = ratio * advantage;
  const Vector clipped = hn::Min(hn::Max(ratio, one - clip), one + clip) * advantage;
  const auto is_clipped = hn::Lt(clipped, plain);
  const Vector grad = hn::IfThenZeroElse(is_clipped, hn::Neg(plain * per_row));
  store_first(grad, op.log_probability_grad + first, rows);
  pi.backward(grad, broadcast(-op.entropy_weight) * per_row,
              op.head_grad + std::ptrdiff_t{first} * op.head.width);
  for (int i = 0; op.head.log_std != nullptr && i < op.head.width; ++i) {
    const Vector z = pi.standardised(i);
    log_std_grad[i] += total(grad * hn::MulSub(z, z, one));
  }

  const Vector value = read(op.values);
  const Vector error = value - read(op.targets);
  const Vector move = value - read(op.old_values);
  const Vector reach = broadcast(op.value_clip > 0 ? op.value_clip : INFINITY);
  const Vector held_error = read(op.old_values) + hn::CopySign(reach, move) - read(op.targets);
  const auto held =
      hn::And(hn::Gt(hn::Abs(move), reach), hn::Gt(hn::Abs(held_error), hn::Abs(error)));
  store_first(hn::IfThenZeroElse(held, error * (broadcast(op.value_weight) * per_row)),
              op.value_grad + first, rows);

  const Vector counted = hn::IfThenElse(held, held_error, error);
  totals[PpoTotal::loss] +=
      total(broadcast(0.5F * op.value_weight) * counted * counted -
            hn::IfThenElse(is_clipped, clipped, plain) - broadcast(op.entropy_weight) * pi.entropy);
  totals[PpoTotal::value] += total(value);
  totals[PpoTotal::error] += total(hn::Abs(error));
  totals[PpoTotal::entropy] += total(pi.entropy);
  totals[PpoTotal::approximate_kl] += total(ratio - one - log_ratio);
  totals[PpoTotal::clipped] += total(hn::IfThenElseZero(hn::Gt(hn::Abs(ratio - one), clip), one));
  totals[PpoTotal::rows] += static_cast<double>(hn::CountTrue(floats, counts));
}

HWY_FLATTEN void find_ppo_loss(const PpoLoss& op, double* log_std_grad) {
  const int log_std_count = op.head.log_std != nullptr ? op.head.width : 0;
  const AdvantageScale scale(op.moments);
  double totals[PpoTotal::count] = {};
  std::fill_n(log_std_grad, log_std_count, -op.entropy_weight);
  for (int first = 0; first < op.rows; first += lanes) {
    ppo_rows(op, scale, first, totals, log_std_grad);
  }
  const double unearned = op.entropy_weight * (1 - totals[PpoTotal::rows] / op.rows);
  for (int i = 0; i < log_std_count; ++i)
    op.log_std_grad[i] = static_cast<float>(log_std_grad[i] + unearned);
  report_totals(op, totals);
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(find_ppo_loss);

std::size_t scratch_bytes(const PpoLoss& op) { return op.head.width * sizeof(double); }

void run(const Cores& cores, const PpoLoss& op) {
  if (op.taken.masks != nullptr) return eigen::run(op);
  HWY_DYNAMIC_DISPATCH(find_ppo_loss)(op, reinterpret_cast<double*>(cores.workspace));
}

}  // namespace qflint::kernels::simd
#endif
