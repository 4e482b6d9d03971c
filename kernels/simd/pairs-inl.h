// Rounding to bf16, which is the top half of a float. Highway includes this once per instruction
// set.
#if defined(QFLINT_SIMD_PAIRS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QFLINT_SIMD_PAIRS_INL_H
#undef QFLINT_SIMD_PAIRS_INL_H
#else
#define QFLINT_SIMD_PAIRS_INL_H
#endif

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {

/// Packs two bf16 values into each lane. Adding half a bf16 ulp before truncating rounds to
/// nearest.
HWY_INLINE Vector pair(Vector first, Vector second) {
  const hn::RebindToUnsigned<Floats> words;
  const auto half = hn::Set(words, 0x8000);
  const auto low = hn::ShiftRight<16>(hn::BitCast(words, first) + half);
  const auto high = hn::BitCast(words, second) + half;
  return hn::BitCast(floats, hn::OrAnd(low, high, hn::Set(words, 0xFFFF'0000)));
}

}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
