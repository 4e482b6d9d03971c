#include "kernels/simd/thin.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/thin.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

/// The dot products of `Rows` rows of A with `b`, each still spread over lanes / Rows lanes.
/// Folding them together takes three instructions a row, where summing each alone would take eight.
template <int Rows>
HWY_INLINE Vector dots(const Product& p, int row, const float* b) {
  if constexpr (Rows > 4) {
    return fold(dots<Rows / 2>(p, row, b), dots<Rows / 2>(p, row + Rows / 2, b));
  } else {
    const float* a[Rows];
    Vector sums[Rows];
    for (int r = 0; r < Rows; ++r) {
      a[r] = p.a + std::min(row + r, p.rows - 1) * p.a_rows.stride;
      sums[r] = zero();
    }
    std::ptrdiff_t k = 0;
    for (; k + lanes <= p.depth; k += lanes) {
      for (int r = 0; r < Rows; ++r) sums[r] = hn::MulAdd(load(a[r] + k), load(b + k), sums[r]);
    }
    for (int r = 0; r < Rows && k < p.depth; ++r)
      sums[r] = hn::MulAdd(load_first(a[r] + k, p.depth - k), load(b + k), sums[r]);
    if constexpr (Rows == 1) return sums[0];
    if constexpr (Rows == 4) return fold(fold(sums[0], sums[1]), fold(sums[2], sums[3]));
  }
}

/// A vector's worth of rows in one column of C, when the columns of A are contiguous.
template <int Vectors>
HWY_INLINE void weighted_sums(const Product& p, int row, const float* b, Vector* sums) {
  const float* a = p.a + row;
  const float* end = p.a + (p.depth - 1) * p.a_depth.stride + p.rows;
  for (int v = 0; v < Vectors; ++v) sums[v] = zero();
  for (int k = 0; k < p.depth; ++k, a += p.a_depth.stride) {
    for (int v = 0; v < Vectors; ++v) {
      const Vector x = Vectors > 1 ? load(a + v * lanes) : load_before(a, end);
      sums[v] = hn::MulAdd(x, broadcast(b[k]), sums[v]);
    }
  }
}

/// Finishes and stores the sums of one column, in a vector's worth of rows.
void finish(const Product& p, Vector sums, int row, int column) {
  const int count = std::min<int>(lanes, p.rows - row);
  HWY_ALIGN float values[lanes] = {};
  if (p.start == Product::Start::bias) sums += broadcast(p.bias[column]);
  if (p.y == nullptr) {
    sums = activate(p.activation, sums);
  } else if (p.activation != Activation::identity) {
    for (int r = 0; r < count; ++r) values[r] = p.y[(row + r) * p.y_stride + column];
    sums = back_through(p.activation, load(values), sums);
  }
  if (p.c_rows.stride == 1) return store_first(sums, p.c + row, count);
  store(sums, values);
  for (int r = 0; r < count; ++r) p.c[(row + r) * p.c_rows.stride + column] = values[r];
}

void multiply_columns(const Product& p, float* b) {
  for (int column = 0; column < p.columns; ++column) {
    const float* from = p.b + (p.b_transposed ? column * p.b_stride : column);
    const std::ptrdiff_t step = p.b_transposed ? 1 : p.b_stride;
    for (int k = 0; k < p.depth; ++k) b[k] = from[k * step];
    store(zero(), b + p.depth);

    int row = 0;
    Vector sums[4];
    for (; p.a_depth.stride != 1 && row + 4 * lanes <= p.rows; row += 4 * lanes) {
      weighted_sums<4>(p, row, b, sums);
      for (int v = 0; v < 4; ++v) finish(p, sums[v], row + v * static_cast<int>(lanes), column);
    }
    for (; row < p.rows; row += lanes) {
      if (p.a_depth.stride == 1) {
        sums[0] = dots<lanes>(p, row, b);
      } else {
        weighted_sums<1>(p, row, b, sums);
      }
      finish(p, sums[0], row, column);
    }
  }
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(multiply_columns);

void multiply_thin(const Product& product, float* scratch) {
  HWY_DYNAMIC_DISPATCH(multiply_columns)(product, scratch);
}

}  // namespace qflint::kernels::simd
#endif
