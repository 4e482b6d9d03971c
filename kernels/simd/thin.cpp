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
HWY_INLINE Vector dots(const Matmul& m, int row, const float* b) {
  if constexpr (Rows > 4) {
    return fold(dots<Rows / 2>(m, row, b), dots<Rows / 2>(m, row + Rows / 2, b));
  } else {
    const float* a[Rows];
    Vector sums[Rows];
    for (int r = 0; r < Rows; ++r) {
      a[r] = m.a + std::min(row + r, m.rows - 1) * m.a_rows.stride;
      sums[r] = zero();
    }
    std::ptrdiff_t k = 0;
    for (; k + lanes <= m.depth; k += lanes) {
      for (int r = 0; r < Rows; ++r) sums[r] = hn::MulAdd(load(a[r] + k), load(b + k), sums[r]);
    }
    for (int r = 0; r < Rows && k < m.depth; ++r)
      sums[r] = hn::MulAdd(load_first(a[r] + k, m.depth - k), load(b + k), sums[r]);
    if constexpr (Rows == 1) return sums[0];
    if constexpr (Rows == 4) return fold(fold(sums[0], sums[1]), fold(sums[2], sums[3]));
  }
}

/// Computes `Vectors` vectors of rows in one column of C, when the columns of A are contiguous.
template <int Vectors>
HWY_INLINE void weighted_sums(const Matmul& m, int row, const float* b, Vector* sums) {
  const float* a = m.a + row;
  const RowEnds ends(m.a, m.depth, m.rows, m.a_depth.stride);
  for (int v = 0; v < Vectors; ++v) sums[v] = zero();
  for (int k = 0; k < m.depth; ++k, a += m.a_depth.stride) {
    for (int v = 0; v < Vectors; ++v) {
      const Vector x = Vectors > 1 ? load(a + v * lanes) : ends.load(a, m.rows - row);
      sums[v] = hn::MulAdd(x, broadcast(b[k]), sums[v]);
    }
  }
}

/// Finishes and stores the sums of one column, in a vector's worth of rows.
void finish(const Matmul& m, Vector sums, int row, int column) {
  const int count = std::min<int>(lanes, m.rows - row);
  HWY_ALIGN float values[lanes] = {};
  if (m.start == Matmul::Start::bias) sums += broadcast(m.bias[column]);
  if (m.y == nullptr) {
    sums = activate_compactly(m.activation, sums);
  } else if (m.activation != Activation::identity) {
    for (int r = 0; r < count; ++r) values[r] = m.y[(row + r) * m.y_stride + column];
    sums = back_through(m.activation, load(values), sums);
  }
  if (m.c_rows.stride == 1) return store_first(sums, m.c + row, count);
  store(sums, values);
  for (int r = 0; r < count; ++r) m.c[(row + r) * m.c_rows.stride + column] = values[r];
}

void multiply_columns(const Matmul& m, float* b) {
  for (int column = 0; column < m.columns; ++column) {
    const float* from = m.b + (m.b_transposed ? column * m.b_stride : column);
    const std::ptrdiff_t step = m.b_transposed ? 1 : m.b_stride;
    for (int k = 0; k < m.depth; ++k) b[k] = from[k * step];
    store(zero(), b + m.depth);

    int row = 0;
    Vector sums[4];
    for (; m.a_depth.stride != 1 && row + 4 * lanes <= m.rows; row += 4 * lanes) {
      weighted_sums<4>(m, row, b, sums);
      for (int v = 0; v < 4; ++v) finish(m, sums[v], row + v * static_cast<int>(lanes), column);
    }
    for (; row < m.rows; row += lanes) {
      if (m.a_depth.stride == 1) {
        sums[0] = dots<lanes>(m, row, b);
      } else {
        weighted_sums<1>(m, row, b, sums);
      }
      finish(m, sums[0], row, column);
    }
  }
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(multiply_columns);

void multiply_thin(const Matmul& matmul, float* scratch) {
  HWY_DYNAMIC_DISPATCH(multiply_columns)(matmul, scratch);
}

}  // namespace qflint::kernels::simd
#endif
