#include <algorithm>
#include <chrono>

#include "kernels/devices.h"
#include "kernels/simd/rounding.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/peak.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/spin-inl.h"
#include "kernels/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

double spin_singles(volatile float& opaque) { return spin<Singles>(opaque); }

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels {
namespace simd {

HWY_EXPORT(spin_singles);

static double spin_in_fp32() {
  volatile float opaque = 0.5F;
  return HWY_DYNAMIC_DISPATCH(spin_singles)(opaque);
}

}  // namespace simd

double measure_peak_flops(Precision precision) {
  const auto rounded =
      (precision == Precision::bf16 ? simd::open_bf16(1) : simd::Rounding()).matmuls;
  double best = 0;
  for (int attempt = 0; attempt < 200; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    const double operations = rounded.empty() ? simd::spin_in_fp32() : rounded[0]->spin();
    best = std::max(
        best, operations /
                  std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

}  // namespace qflint::kernels
#endif
