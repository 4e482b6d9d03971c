// Normal noise, a block at a time. Highway includes this once per instruction set.
#if defined(QFLINT_SIMD_NORMALS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QFLINT_SIMD_NORMALS_INL_H
#undef QFLINT_SIMD_NORMALS_INL_H
#else
#define QFLINT_SIMD_NORMALS_INL_H
#endif

#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

#include "kernels/math/philox.h"
#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {

/// standard_normal of math/gaussian.h, for the elements of a draw from `first` on.
struct Normals {
  static constexpr int count = 32;

  HWY_INLINE Normals(Draw draw, Stream stream, int first) {
    // The Philox generator has its own loop, which the compiler vectorises across draws.
    const std::uint64_t counter = *draw.counter;
    HWY_ALIGN float turns[count];
    for (int i = 0; i < count; ++i) {
      const RandomBits bits = random_bits(draw.seed, stream, counter, first + i);
      at[i] = uniform_unit(bits.x);
      turns[i] = uniform_unit(bits.y);
    }
    for (int i = 0; i < count; i += lanes) {
      const Vector radius = hn::Sqrt(broadcast(-2) * hn::Log(floats, broadcast(1) - load(at + i)));
      store(radius * hn::Cos(floats, broadcast(6.28318531F) * load(turns + i)), at + i);
    }
  }

  HWY_ALIGN float at[count];
};

}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
