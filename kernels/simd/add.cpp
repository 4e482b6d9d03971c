#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/add.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

void add_rows(const Add op, int begin, int end) {
  for (int row = begin; row < end; ++row) {
    for (int i = 0; i < op.columns; i += lanes) {
      const int count = op.columns - i;
      const Vector z = load_first(op.a.row(row) + i, count) + load_first(op.b.row(row) + i, count);
      store_first(activate(op.activation, z), op.output.row(row) + i, count);
    }
  }
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(add_rows);

void run(const Cores& cores, const Add& op) {
  cores.split_rows(op.rows, 16.0 * op.columns, [&](int begin, int end) {
    HWY_DYNAMIC_DISPATCH(add_rows)(op, begin, end);
  });
}

}  // namespace qflint::kernels::simd
#endif
