#include "kernels/math/weight_noise.h"

#include <algorithm>

#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/weight_noise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/normals-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

HWY_FLATTEN void draw_weight_noise(const DrawNoise op) {
  for (int first = 0; first < op.count; first += Normals::count) {
    const Normals normals(op.draw, op.stream, first);
    for (int i = 0; i < std::min(Normals::count, op.count - first); i += lanes) {
      const Vector normal = load(normals.at + i);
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
