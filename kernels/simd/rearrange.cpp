#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/rearrange.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

void rearrange_rows(const Rearrange op, int begin, int end) {
  for (int row = begin; row < end; ++row) {
    const float* from = op.input.row(row);
    float* to = op.output.row(row);
    if (op.outer == 1 || op.inner == 1) {
      std::copy_n(from, op.columns(), to);
    } else if (op.run == 1) {
      transpose(from, op.inner, op.outer, op.inner, to, op.outer);
    } else {
      for (int j = 0; j < op.inner; ++j) {
        for (int i = 0; i < op.outer; ++i) {
          to = std::copy_n(from + (i * op.inner + j) * op.run, op.run, to);
        }
      }
    }
  }
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(rearrange_rows);

void run(const Cores& cores, const Rearrange& op) {
  cores.split_rows(op.rows, 16.0 * op.columns(), [&](int begin, int end) {
    HWY_DYNAMIC_DISPATCH(rearrange_rows)(op, begin, end);
  });
}

}  // namespace qflint::kernels::simd
#endif
