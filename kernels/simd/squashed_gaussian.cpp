// The formulas of math/gaussian.h, on a block of the batch's action values at a time.
#include <algorithm>

#include "kernels/math/gaussian.h"
#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/squashed_gaussian.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/normals-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

HWY_INLINE Vector exponential(Vector x) { return Exponential(at_least(x, broadcast(-87))).value(); }

HWY_FLATTEN void sample_squashed(const SquashedSample op) {
  constexpr int block = Normals::count;
  const int total = op.rows * op.size;
  std::fill_n(op.log_probabilities, op.rows, 0.0F);
  for (int first = 0; first < total; first += block) {
    const int count = std::min(block, total - first);
    const auto for_each_value = [&](const auto& visit) {
      for (int i = 0, row = first / op.size, column = first % op.size; i < count; ++i) {
        visit(i, row, column);
        if (++column < op.size) continue;
        column = 0;
        ++row;
      }
    };
    HWY_ALIGN float means[block] = {};
    HWY_ALIGN float log_stds[block] = {};
    for_each_value([&](int i, std::ptrdiff_t row, int column) {
      const float* head = op.head + row * 2 * op.size;
      means[i] = head[column];
      log_stds[i] = clamp_to(head[op.size + column], min_log_std, max_log_std);
    });

    const Normals normals(op.draw, op.stream, first);
    HWY_ALIGN float actions[block];
    HWY_ALIGN float log_densities[block];
    for (int i = 0; i < count; i += lanes) {
      const Vector one = broadcast(1);
      const Vector noise = load(normals.at + i);
      const Vector log_std = load(log_stds + i);
      const Vector spread = exponential(log_std) * noise;
      const Vector u = load(means + i) + spread;
      const Vector e = exponential(broadcast(-2) * hn::Abs(u));
      const Vector half_log_slope = broadcast(0.69314718F) - hn::Abs(u) - hn::Log(floats, one + e);
      const Vector gaussian = broadcast(-0.5F) * noise * noise - log_std - broadcast(0.91893853F);
      store(hn::CopySign((one - e) / (one + e), u), actions + i);
      store(hn::NegMulAdd(broadcast(2), half_log_slope, gaussian), log_densities + i);
      store_first(spread, op.spreads + first + i, count - i);
    }
    for_each_value([&](int i, int row, int column) {
      op.actions.row(row)[column] = actions[i];
      op.log_probabilities[row] += log_densities[i];
    });
  }
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(sample_squashed);

void run(const Cores& /*cores*/, const SquashedSample& op) {
  HWY_DYNAMIC_DISPATCH(sample_squashed)(op);
}

}  // namespace qflint::kernels::simd
#endif
