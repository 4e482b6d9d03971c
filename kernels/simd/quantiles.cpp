// The quantile loss and the truncated targets both compare all pairs of values in a row. A vector
// holds several values of one side, and the other side is broadcast one value at a time.
#include <algorithm>

#include "kernels/eigen/loss_sums.h"
#include "kernels/math/quantile_loss.h"
#include "kernels/math/truncated_targets.h"
#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/quantiles.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

/// With c the error clamped to [-1, 1], which is the slope, huber(error) = c (error - c / 2).
HWY_FLATTEN void find_quantile_loss(const QuantileLoss op) {
  eigen::LossSums sums;
  const Vector one = broadcast(1);
  for (int row = 0; row < op.rows; ++row) {
    const TrainedQuantiles run(op, row);
    const float* targets = op.targets + std::ptrdiff_t{row} * op.target_count;
    const std::ptrdiff_t start = std::ptrdiff_t{row} * run.width;
    std::fill_n(op.grad + start, run.width, 0.0F);
    Vector losses = zero();
    Vector q = zero();
    for (int group = run.first; group < run.first + run.count; group += op.quantiles) {
      for (int i = 0; i < op.quantiles; i += lanes) {
        const int count = op.quantiles - i;
        const Vector predictions = load_first(op.predictions + start + group + i, count);
        const Vector tau = (hn::Iota(floats, static_cast<float>(i)) + broadcast(0.5F)) /
                           broadcast(static_cast<float>(op.quantiles));
        Vector loss = zero();
        Vector slope = zero();
        for (int j = 0; j < op.target_count; ++j) {
          const Vector error = predictions - broadcast(targets[j]);
          const Vector c = hn::Min(hn::Max(error, hn::Neg(one)), one);
          const Vector weighted = c * hn::IfThenElse(hn::Gt(error, zero()), one - tau, tau);
          slope += weighted;
          loss = hn::MulAdd(weighted, hn::NegMulAdd(c, broadcast(0.5F), error), loss);
        }
        store_first(slope * broadcast(run.per_slope), op.grad + start + group + i, count);
        losses += hn::IfThenElseZero(hn::FirstN(floats, count), loss);
        q += predictions;
      }
    }
    const float loss = op.td_errors[row] = sum_of(losses) * run.per_pair;
    sums.add(run.weight * loss, sum_of(q) / static_cast<float>(run.count), loss);
  }
  sums.report(op.rows, op.statistics);
}

/// Sorts by counting: a quantile's rank is the number of lower ones. Equal ones get the same rank,
/// so a rank that stays empty takes the value before it.
HWY_FLATTEN void find_truncated_targets(const TruncatedTargets op, std::int32_t* keys) {
  const hn::RebindToSigned<Floats> integers;
  const float temperature = std::exp(*op.log_temperature);
  const int padded = round_up(op.pooled, static_cast<int>(lanes));
  std::int32_t* ranks = keys + padded;
  std::int32_t* sources = ranks + padded;
  std::fill_n(keys, padded, 0);
  for (int row = 0; row < op.rows; ++row) {
    const float* pooled = op.next + std::ptrdiff_t{row} * op.pooled;
    std::transform(pooled, pooled + op.pooled, keys, sorting_key);
    for (int i = 0; i < op.pooled; i += lanes) {
      const auto own = hn::LoadU(integers, keys + i);
      auto lower = hn::Zero(integers);
      for (int j = 0; j < op.pooled; ++j) {
        lower -= hn::VecFromMask(integers, hn::Lt(hn::Set(integers, keys[j]), own));
      }
      hn::StoreU(lower, integers, ranks + i);
    }
    std::fill_n(sources, op.pooled, -1);
    for (int i = 0; i < op.pooled; ++i) sources[ranks[i]] = i;
    float* targets = op.targets + std::ptrdiff_t{row} * op.kept;
    for (int i = 0, source = 0; i < op.kept; ++i) {
      source = sources[i] < 0 ? source : sources[i];
      targets[i] = truncated_target(op, row, temperature, pooled[source]);
    }
  }
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(find_quantile_loss);
HWY_EXPORT(find_truncated_targets);

void run(const Cores& /*cores*/, const QuantileLoss& op) {
  HWY_DYNAMIC_DISPATCH(find_quantile_loss)(op);
}

std::size_t scratch_bytes(const TruncatedTargets& op) {
  return 3 * Cores::whole_lines(op.pooled * sizeof(std::int32_t));
}

void run(const Cores& cores, const TruncatedTargets& op) {
  HWY_DYNAMIC_DISPATCH(find_truncated_targets)
  (op, reinterpret_cast<std::int32_t*>(cores.workspace));
}

}  // namespace qflint::kernels::simd
#endif
