#include "ladder/rungs.h"

#include <algorithm>

#include "kernels/simd/matmul.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ladder/rungs.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::ladder::HWY_NAMESPACE {
namespace {

using namespace kernels::simd::HWY_NAMESPACE;  // NOLINT(google-build-using-namespace)
using Index = std::ptrdiff_t;

/// The definition. Each multiply-add waits for the one before, and reads another cache line of B.
void naive(Operands m) {
  for (Index i = 0; i < m.rows; ++i) {
    for (Index j = 0; j < m.columns; ++j) {
      float sum = 0;
      for (Index k = 0; k < m.depth; ++k) sum += m.a[i * m.depth + k] * m.b[k * m.columns + j];
      m.c[i * m.columns + j] = sum;
    }
  }
}

/// Swap the inner loops. B is now read in order, and neighbouring multiply-adds are independent.
void reordered(Operands m) {
  for (Index i = 0; i < m.rows; ++i) {
    float* c = m.c + i * m.columns;
    std::fill_n(c, m.columns, 0.0F);
    for (Index k = 0; k < m.depth; ++k) {
      const float a = m.a[i * m.depth + k];
      const float* b = m.b + k * m.columns;
      for (Index j = 0; j < m.columns; ++j) c[j] += a * b[j];
    }
  }
}

/// The same, a vector of columns at a time. Each multiply-add still takes two loads and a store.
void vectorised(Operands m) {
  for (Index i = 0; i < m.rows; ++i) {
    float* c = m.c + i * m.columns;
    std::fill_n(c, m.columns, 0.0F);
    for (Index k = 0; k < m.depth; ++k) {
      const Vector a = broadcast(m.a[i * m.depth + k]);
      const float* b = m.b + k * m.columns;
      for (Index j = 0; j < m.columns; j += lanes) {
        store(hn::MulAdd(a, load(b + j), load(c + j)), c + j);
      }
    }
  }
}

// A tile's sums take half of the registers.
constexpr int tile_rows = 4;
constexpr int tile_vectors = registers / 2 / tile_rows;
constexpr Index tile_columns = tile_vectors * lanes;

/// The tile of C at (i, j), from columns of B whose rows are `b_stride` apart.
void tile(Operands m, Index i, Index j, const float* b, Index b_stride) {
  Vector sums[tile_rows * tile_vectors];
  HWY_UNROLL(16)
  for (Vector& sum : sums) sum = zero();
  for (Index k = 0; k < m.depth; ++k, b += b_stride) {
    HWY_UNROLL(16)
    for (Index s = 0; s < std::ssize(sums); ++s) {
      const Vector a = broadcast(m.a[(i + s / tile_vectors) * m.depth + k]);
      sums[s] = hn::MulAdd(a, load(b + s % tile_vectors * lanes), sums[s]);
    }
  }
  HWY_UNROLL(16)
  for (Index s = 0; s < std::ssize(sums); ++s) {
    store(sums[s], m.c + (i + s / tile_vectors) * m.columns + j + s % tile_vectors * lanes);
  }
}

/// Keep a tile of C in registers for the whole depth. Each load now feeds several multiply-adds.
void tiled(Operands m) {
  for (Index j = 0; j < m.columns; j += tile_columns) {
    for (Index i = 0; i < m.rows; i += tile_rows) tile(m, i, j, m.b + j, m.columns);
  }
}

/// Copy a tile's columns of B side by side first. Far apart, they crowd a few sets of the cache.
void packed(Operands m) {
  for (Index j = 0; j < m.columns; j += tile_columns) {
    for (Index k = 0; k < m.depth; ++k) {
      for (Index v = 0; v < tile_columns; v += lanes) {
        store(load(m.b + k * m.columns + j + v), m.scratch + k * tile_columns + v);
      }
    }
    for (Index i = 0; i < m.rows; i += tile_rows) tile(m, i, j, m.scratch, tile_columns);
  }
}

/// It cuts the depth too, so that what is packed always fits the cache, and takes any shape.
void engine(Operands m) {
  kernels::simd::multiply({.rows = m.rows,
                           .columns = m.columns,
                           .depth = m.depth,
                           .a = m.a,
                           .a_rows = {m.depth},
                           .a_depth = {1},
                           .b = m.b,
                           .b_stride = m.columns,
                           .c = m.c,
                           .c_rows = {m.columns}},
                          m.scratch);
}

std::vector<Rung> list_rungs() {
  return {{"naive", naive}, {"reordered", reordered}, {"vectorised", vectorised},
          {"tiled", tiled}, {"packed", packed},       {"engine", engine}};
}

}  // namespace
}  // namespace qflint::ladder::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::ladder {

HWY_EXPORT(list_rungs);

std::vector<Rung> rungs() { return HWY_DYNAMIC_DISPATCH(list_rungs)(); }

}  // namespace qflint::ladder
#endif
