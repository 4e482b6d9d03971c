// The cache-blocking loops around the register tile of tile-inl.h. A block of B is packed in panels
// that stay in the second-level cache. Then A sweeps across all of them, a few rows at a time,
// which stay in the first-level cache.
#include "kernels/simd/matmul.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/matmul.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

/// Copies the columns of B from `first_column` on into panels of [depth][panel_width].
Panels pack(const Matmul& m, int first_column, float* HWY_RESTRICT packed) {
  const std::ptrdiff_t panel_size = std::ptrdiff_t{m.depth} * panel_width;
  const int columns = m.columns - first_column;
  if (m.b_transposed) {
    for (int column = 0; column < columns; column += panel_width) {
      transpose(m.b + (first_column + column) * m.b_stride, m.b_stride,
                std::min(panel_width, columns - column), m.depth,
                packed + column / panel_width * panel_size, panel_width);
    }
  } else {
    const std::ptrdiff_t stride = m.b_stride;
    const RowEnds ends(m.b, m.depth, m.columns, stride);
    const float* from = m.b + first_column;
    for (float* row = packed; row < packed + panel_size; row += panel_width, from += stride) {
      float* to = row;
      int column = 0;
      for (; column + panel_width <= columns; column += panel_width, to += panel_size) {
        for (int i = 0; i < panel_width; i += lanes) store(load(from + column + i), to + i);
      }
      for (; column < columns; column += lanes, to += lanes)
        store(ends.load(from + column, columns - column), to);
    }
  }
  return {packed, panel_width, panel_size, columns / panel_width, first_column};
}

/// A matmul whose B fits in the scratch.
void multiply_block(const Matmul& m, float* packed) {
  // B is read where it lies if it is a panel already, if all of it fits in the first-level cache,
  // if it is read only once, or if it is read a few times in whole lines of the second-level cache.
  const bool is_panel = m.b_stride <= panel_width && m.columns % lanes == 0;
  const bool few_reads =
      m.rows <= (m.b_stride % 16 == 0 && m.ahead == nullptr ? 64 : tallest(max_vectors));
  const bool in_place = !m.b_transposed && (is_panel || m.depth * m.b_stride <= 4096 || few_reads);
  Panels panels = in_place ? Panels{m.b, m.b_stride, panel_width, m.columns / panel_width, 0}
                           : pack(m, 0, packed);
  if (panels.count > 0) sweep<Singles>(m, panels, max_vectors);

  const int done = panels.count * panel_width;
  if (done == m.columns) return;
  panels.data += panels.count * panels.next;
  if (in_place && m.columns % lanes != 0) panels = pack(m, done, packed);
  panels.count = 1;
  panels.first_column = done;
  sweep<Singles>(m, panels, (m.columns - done + lanes - 1) / lanes);
}

/// The same, for an A whose steps of depth are a multiple of 1 KB apart. Those all fall in a few
/// sets of the cache and evict each other, so they are copied closer together.
void multiply_block_copying_a(const Matmul& m, float* packed) {
  pack(m, 0, packed);
  float* const copy = packed + packed_floats;
  for (int row = 0; row < m.rows; row += copied_rows) {
    Matmul part = part_of(m, row, std::min(copied_rows, m.rows - row), 0, m.columns);
    for (std::ptrdiff_t k = 0; k < m.depth; ++k) {
      for (int i = 0; i < part.rows; i += lanes)
        store(load_first(part.a + k * m.a_depth.stride + i, part.rows - i),
              copy + k * copied_rows + i);
    }
    part.a = copy;
    part.a_depth = {copied_rows};
    sweep_panels<Singles>(part, packed);
  }
}

void multiply_blocks(const Matmul& m, float* packed) {
  if (m.columns <= 256 && m.depth <= packed_floats / 256 && m.rows <= 256)
    return multiply_block(m, packed);
  const bool copy_a = m.a_depth.table == nullptr && m.a_depth.stride % 256 == 0 &&
                      m.a_rows.stride == 1 && m.depth > 32 && m.columns > panel_width;
  Lookahead ahead;
  for_each_block(m.depth, m.columns, copy_a ? copied_depth : packed_floats,
                 [&](Block block, Block next) HWY_ATTR {
                   Matmul part = slice_of(part_of(m, 0, m.rows, block.column, block.columns),
                                          block.k, block.depth);
                   if (Lookahead::suits(m)) part.ahead = &ahead;
                   if (next.columns > 0)
                     ahead.expect_b(m, next.k, next.depth, next.column, next.columns);
                   copy_a ? multiply_block_copying_a(part, packed) : multiply_block(part, packed);
                 });
}

void pack_whole(const Matmul& m, float* packed) { pack(m, 0, packed); }

void multiply_packed(const Matmul& m, const float* packed) { sweep_panels<Singles>(m, packed); }

template <int Vectors>
void sum_columns(Matrix matrix, std::ptrdiff_t rows, int column, int columns, float* sums) {
  const RowEnds ends(matrix.data, rows, columns, matrix.stride);
  Vector sum[Vectors];
  for (Vector& one : sum) one = zero();
  for (std::ptrdiff_t row = 0; row < rows; ++row) {
    const float* values = matrix.data + row * matrix.stride + column;
    for (int v = 0; v < Vectors; ++v)
      sum[v] += Vectors > 1 ? load(values + v * lanes) : ends.load(values, columns - column);
  }
  for (int v = 0; v < Vectors; ++v)
    store_first(sum[v], sums + column + v * lanes, columns - column);
}

void sum_all_rows(Matrix matrix, std::ptrdiff_t rows, int columns, float* sums) {
  int column = 0;
  for (; column + 4 * lanes <= columns; column += 4 * lanes)
    sum_columns<4>(matrix, rows, column, columns, sums);
  for (; column < columns; column += lanes) sum_columns<1>(matrix, rows, column, columns, sums);
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(multiply_blocks);
HWY_EXPORT(pack_whole);
HWY_EXPORT(multiply_packed);
HWY_EXPORT(sum_all_rows);

Matmul part_of(const Matmul& whole, int first_row, int rows, int first_column, int columns) {
  const auto skip = [first_row](auto*& data, Axis& axis) {
    if (axis.table != nullptr) {
      axis.table += first_row;
    } else {
      data += first_row * axis.stride;
    }
  };
  Matmul part = whole;
  part.rows = rows;
  part.columns = columns;
  skip(part.a, part.a_rows);
  skip(part.c, part.c_rows);
  part.b += whole.b_transposed ? first_column * whole.b_stride : first_column;
  part.c += first_column;
  if (part.bias != nullptr) part.bias += first_column;
  if (part.y != nullptr) part.y += first_row * whole.y_stride + first_column;
  return part;
}

Matmul slice_of(const Matmul& whole, int first, int depth) {
  Matmul slice = whole;
  slice.depth = depth;
  if (whole.a_depth.table != nullptr) {
    slice.a_depth.table += first;
  } else {
    slice.a += first * whole.a_depth.stride;
  }
  slice.b += whole.b_transposed ? first : first * whole.b_stride;
  slice.continue_sums(first > 0, first + depth < whole.depth);
  return slice;
}

void multiply(const Matmul& matmul, float* packed) {
  HWY_DYNAMIC_DISPATCH(multiply_blocks)(matmul, packed);
}

std::size_t panel_floats(const Matmul& matmul) {
  constexpr std::size_t widest_panel = 64;  // AVX-512's, which every other width divides.
  return (matmul.columns + widest_panel - 1) / widest_panel * widest_panel * matmul.depth;
}

void pack_panels(const Matmul& matmul, float* panels) {
  HWY_DYNAMIC_DISPATCH(pack_whole)(matmul, panels);
}

void multiply_panels(const Matmul& matmul, const float* panels) {
  HWY_DYNAMIC_DISPATCH(multiply_packed)(matmul, panels);
}

void sum_rows(Matrix matrix, std::ptrdiff_t rows, int columns, float* sums) {
  HWY_DYNAMIC_DISPATCH(sum_all_rows)(matrix, rows, columns, sums);
}

}  // namespace qflint::kernels::simd
#endif
