// The loop that measures a core's peak FLOP/s.
#if defined(QFLINT_SIMD_SPIN_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QFLINT_SIMD_SPIN_INL_H
#undef QFLINT_SIMD_SPIN_INL_H
#else
#define QFLINT_SIMD_SPIN_INL_H
#endif

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {

/// Runs independent chains of multiply-adds that touch no memory, and returns the floating-point
/// operations done, counting one value in each lane.
template <class Operands>
double spin(volatile float& opaque) {
  constexpr int chains = registers * 3 / 4;
  constexpr int rounds = 1'200'000 / chains;
  const Vector factor = broadcast(opaque);
  Vector sums[chains];
  for (Vector& sum : sums) sum = broadcast(opaque);
  for (int round = 0; round < rounds; ++round) {
    HWY_UNROLL(24)
    for (Vector& sum : sums) sum = Operands::multiply_add(factor, factor, sum);
  }
  HWY_UNROLL(24)
  for (const Vector& sum : sums) opaque = hn::GetLane(sum) > 0 ? 0.5F : 0.25F;
  return 2.0 * lanes * chains * rounds;
}

}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
