#include "kernels/math/weight_noise.h"

#include <algorithm>

#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/weight_noise.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

/// Philox has a loop to itself, which the compiler runs a vector of draws at a time.
HWY_FLATTEN void draw_weight_noise(const DrawNoise op) {
  constexpr int block = 64;
  const std::uint64_t counter = *op.draw.counter;
  for (int first = 0; first < op.count; first += block) {
    HWY_ALIGN float units[2][block];
    for (int i = 0; i < block; ++i) {
      const RandomBits bits = random_bits(op.draw.seed, op.stream, counter, first + i);
      units[0][i] = uniform_unit(bits.x);
      units[1][i] = uniform_unit(bits.y);
    }
    for (int i = 0; i < std::min(block, op.count - first); i += lanes) {
      const Vector radius =
          hn::Sqrt(broadcast(-2) * hn::Log(floats, broadcast(1) - load(units[0] + i)));
      const Vector normal = radius * hn::Cos(floats, broadcast(6.28318531F) * load(units[1] + i));
      store_first(hn::CopySign(hn::Sqrt(hn::Abs(normal)), normal), op.noise + first + i,
                  op.count - first - i);
    }
  }
}

HWY_FLATTEN void apply_weight_noise(const ApplyNoise op, std::ptrdiff_t begin, std::ptrdiff_t end) {
  for (std::ptrdiff_t index = begin; index < end; ++index) {
    const NoisyRow row(op, index);
    const auto [base, scale, result] = row.tensor;
    for (int i = 0; i < op.outputs; i += lanes) {
      const int count = op.outputs - i;
      const Vector noise = broadcast(row.p) * load_first(row.q + i, count);
      const Vector start = base != nullptr ? load_first(base + i, count) : zero();
      store_first(hn::MulAdd(load_first(scale + i, count), noise, start), result + i, count);
    }
  }
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(draw_weight_noise);
HWY_EXPORT(apply_weight_noise);

void run(const Cores& /*cores*/, const DrawNoise& op) {
  if (is_silent(op)) {
    std::fill_n(op.noise, op.count, 0.0F);
  } else {
    HWY_DYNAMIC_DISPATCH(draw_weight_noise)(op);
  }
}

void run(const Cores& cores, const ApplyNoise& op) {
  cores.split_rows(op.inputs + 1, 8.0 * op.outputs, [&](std::ptrdiff_t begin, std::ptrdiff_t end) {
    HWY_DYNAMIC_DISPATCH(apply_weight_noise)(op, begin, end);
  });
}

}  // namespace qflint::kernels::simd
#endif
