#include <algorithm>
#include <chrono>

#include "kernels/devices.h"
#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/peak.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

/// Runs independent chains of multiply-adds that touch no memory, and gives the operations done.
double spin(volatile float& opaque) {
  constexpr int chains = HWY_ARCH_ARM_A64 ? 24 : 12;
  constexpr int rounds = 100'000;
  const Vector factor = broadcast(opaque);
  Vector sums[chains];
  for (Vector& sum : sums) sum = broadcast(opaque);
  for (int round = 0; round < rounds; ++round) {
    HWY_UNROLL(24)
    for (Vector& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  HWY_UNROLL(24)
  for (const Vector& sum : sums) opaque = 0.5F * hn::GetLane(sum);
  return 2.0 * lanes * chains * rounds;
}

const char* target_name() {
  return HWY_TARGET <= HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET);
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels {
namespace simd {

HWY_EXPORT(spin);
HWY_EXPORT(target_name);

static double spin_once(volatile float& opaque) { return HWY_DYNAMIC_DISPATCH(spin)(opaque); }

const char* instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace simd

double measure_peak_flops() {
  volatile float half = 0.5F;
  double best = 0;
  for (int attempt = 0; attempt < 200; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    const double operations = simd::spin_once(half);
    best = std::max(
        best, operations /
                  std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

}  // namespace qflint::kernels
#endif
