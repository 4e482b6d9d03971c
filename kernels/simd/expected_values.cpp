// Vectorised across the atoms of one distribution.
#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/expected_values.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/softmax-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

HWY_FLATTEN void find_expected_values(const ExpectedValues op) {
  const int count = op.atoms.count;
  for (std::ptrdiff_t row = 0; row < op.rows; ++row) {
    const float* values = op.distributions + row * count;
    if (op.atoms.categorical) {
      op.q[row] = UnnormalisedSoftmax(values, op.atoms).mean;
      continue;
    }
    Vector sum = zero();
    for (int i = 0; i < count; i += lanes) sum += load_first(values + i, count - i);
    op.q[row] = sum_of(sum) / static_cast<float>(count);
  }
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(find_expected_values);

void run(const Cores& /*cores*/, const ExpectedValues& op) {
  HWY_DYNAMIC_DISPATCH(find_expected_values)(op);
}

}  // namespace qflint::kernels::simd
#endif
