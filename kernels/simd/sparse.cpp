#include "kernels/simd/sparse.h"

#include <algorithm>
#include <cstdint>

#include "kernels/math/round.h"
#include "kernels/processor.h"
#include "kernels/simd/lookahead.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/sparse.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

/// Two FMA units with a latency of 4 cycles need 8 independent sums. So a row of C of up to 8
/// vectors is computed alone, and rows of 4 vectors in pairs, which skip only the zeros that they
/// share. With fewer vectors, the dense tile is quicker.
constexpr int most_vectors = 8;
constexpr int fewest_vectors = 4;
constexpr int width = most_vectors * lanes;
/// The greatest depth of a block, so that one 64-bit mask marks a row's non-zero values.
constexpr int deepest = 64;
constexpr int most_rows = 256;  ///< The rows of A that share a packed block of B.
/// The row stride of the copy of a transposed A. An odd number of cache lines spreads a column over
/// every set of the cache.
constexpr int copy_pitch = most_rows + 16;

/// A range of the depth, for some rows of A: A(row, first + k) = a[row][k * step].
struct Slice {
  int first, depth;
  std::size_t step;
  Axis b_steps;  ///< Where each step of the whole depth starts in a B that is not transposed.
  const float* a[most_rows];
  std::uint64_t nonzeros[most_rows];
};

/// Returns a block of B as [depth][pitch]. It is read in place if it has that layout already.
HWY_NOINLINE const float* pack(const Matmul& m, const Slice& slice, std::ptrdiff_t pitch,
                               float* packed) {
  if (m.b_transposed) {
    for (int k = 1; k <= slice.depth && m.columns < pitch; ++k)
      store(zero(), packed + k * pitch - lanes);
    transpose(m.b + slice.first, m.b_stride, m.columns, slice.depth, packed, pitch);
    return packed;
  }
  const int columns = m.columns;
  const Axis steps = slice.b_steps;
  const float* first = m.b + steps[slice.first];
  const bool aligned = reinterpret_cast<std::uintptr_t>(first) % sizeof(Vector) == 0;
  if (columns == pitch && steps.stride == pitch && aligned) return first;
  float* to = packed;
  for (int k = slice.first, end = k + slice.depth; k < end; ++k, to += pitch) {
    const float* from = m.b + steps[k];
    for (int i = 0; i < width - lanes; i += lanes) {
      if (i < pitch - lanes) store(load(from + i), to + i);
    }
    store(load_first(from + pitch - lanes, columns - (pitch - lanes)), to + pitch - lanes);
  }
  return packed;
}

#define QFLINT_FOR_SUMS \
  HWY_UNROLL(2) for (int r = 0; r < rows; ++r) HWY_UNROLL(8) for (int v = 0; v < Vectors; ++v)

/// For at most `width` columns. Only the last vector can be partial.
template <int Vectors = most_vectors>
HWY_NOINLINE void multiply_block(const Matmul m, const Slice& slice, float* scratch) {
  if constexpr (Vectors > fewest_vectors) {
    if (m.columns <= (Vectors - 1) * lanes) return multiply_block<Vectors - 1>(m, slice, scratch);
  }
  constexpr int rows = most_vectors / Vectors;
  const float* packed = pack(m, slice, Vectors * lanes, scratch);
  const std::ptrdiff_t ragged = m.columns - (Vectors - 1) * lanes;
  const auto read = [=](const float* row, int v) HWY_ATTR {
    return load_first(row + v * lanes, v + 1 < Vectors ? lanes : ragged);
  };
  const bool finishes = slice.first + slice.depth == m.depth && m.activation == Activation::relu;
  const int lines_ahead = rows * divide_up(deepest * width / 16, m.rows);
  const bool adds = m.start == Matmul::Start::add;
  const bool resumes = !adds && (slice.first > 0 || m.start == Matmul::Start::resume);
  const std::size_t step = slice.step;

  for (int first = 0; first < m.rows; first += rows) {
    if (m.ahead != nullptr) m.ahead->fetch(lines_ahead);
    // An odd last row is paired with itself, and is stored twice.
    const int row[] = {first, std::min(first + rows, m.rows) - 1};
    const float* a[] = {slice.a[row[0]], slice.a[row[rows - 1]]};
    float* c[] = {m.c + m.c_rows[row[0]], m.c + m.c_rows[row[rows - 1]]};
    Vector sums[rows][Vectors];
    if (resumes || m.start == Matmul::Start::bias) {
      QFLINT_FOR_SUMS sums[r][v] = read(resumes ? c[r] : m.bias, v);
    } else {
      QFLINT_FOR_SUMS sums[r][v] = zero();
    }

    std::uint64_t left = slice.nonzeros[row[0]] | slice.nonzeros[row[rows - 1]];
    for (; left != 0; left &= left - 1) {
      const std::size_t k = hwy::Num0BitsBelowLS1Bit_Nonzero64(left);
      const float* b = packed + k * Vectors * lanes;
      QFLINT_FOR_SUMS
      sums[r][v] = hn::MulAdd(broadcast(a[r][k * step]), load(b + v * lanes), sums[r][v]);
    }

    if (finishes && m.y == nullptr) {
      QFLINT_FOR_SUMS sums[r][v] = relu(sums[r][v]);
    } else if (finishes) {
      QFLINT_FOR_SUMS
      sums[r][v] = back_through(Activation::relu, read(m.y + row[r] * m.y_stride, v), sums[r][v]);
    }
    const auto write = [&](Vector sum, int r, int v) HWY_ATTR {
      store_first(sum, c[r] + v * lanes, v + 1 < Vectors ? lanes : ragged);
    };
    if (adds) {  // One row after the other, since they may overlap.
      QFLINT_FOR_SUMS {
        if (first + r < m.rows) write(sums[r][v] + read(c[r], v), r, v);
      }
    } else {
      QFLINT_FOR_SUMS write(sums[r][v], r, v);
    }
  }
}

#undef QFLINT_FOR_SUMS

/// Whether A is contiguous across its rows, and not along its depth.
bool is_transposed(const Matmul& m) { return m.a_depth.run_length(0, 32) < 32; }

void take_rows(const Matmul& m, int first, int most, Slice& slice) {
  const float* a = m.a + m.a_depth[first];
  const int depth = slice.depth = m.a_depth.run_length(first, most);
  const Axis rows = m.a_rows;
  slice.step = 1;
  for (int row = 0, end = m.rows; row < end; ++row) {
    const float* x = slice.a[row] = a + rows[row];
    slice.nonzeros[row] = depth == deepest ? nonzeros(x, 0, deepest) : nonzeros(x, 0, depth);
  }
}

/// Makes a compact copy of a transposed A, still transposed. Each lane builds one row's mask of
/// non-zero values.
void take_columns(const Matmul& m, int first, int depth, float* copy, Slice& slice) {
  const hn::RebindToUnsigned<Floats> words;
  const Axis steps = m.a_depth;
  slice.depth = depth;
  slice.step = copy_pitch;
  for (int row = 0, count = 0; row < m.rows; row += count) {
    count = m.a_rows.run_length(row, std::min<int>(lanes, m.rows - row));
    const float* a = m.a + m.a_rows[row];
    HWY_ALIGN std::uint32_t halves[2][lanes];
    for (int half = 0; half < 2; ++half) {
      auto bits = hn::Zero(words);
      for (int k = std::min(32 * half + 32, depth); k-- > 32 * half;) {
        const Vector x = load_first(a + steps[first + k], count);
        store(x, copy + k * copy_pitch + row);
        const auto is_zero = hn::RebindMask(words, hn::Eq(x, zero()));
        bits = hn::IfThenElse(is_zero, bits + bits, bits + bits + hn::Set(words, 1));
      }
      hn::Store(bits, words, halves[half]);
    }
    for (int i = 0; i < count; ++i) {
      slice.a[row + i] = copy + row + i;
      slice.nonzeros[row + i] = std::uint64_t{halves[1][i]} << 32 | halves[0][i];
    }
  }
}

/// The depth of a block, which takes at most three quarters of the first-level cache. With
/// Start::add it decides how sums are rounded, so there it is the same on every processor.
int block_depth(const Matmul& m) {
  if (m.start == Matmul::Start::add) return deepest;
  const std::size_t row_bytes = std::min(width, round_up(m.columns, 16)) * sizeof(float);
  const int room =
      std::clamp<int>(processor().first_level_cache * 3 / 4 / row_bytes / 8 * 8, 8, deepest);
  return round_up(divide_up(m.depth, divide_up(m.depth, room)), 8);
}

/// For a matmul of at most `most_rows` rows.
void multiply_rows(const Matmul& m, Axis b_steps, bool large, float* scratch) {
  const int step = block_depth(m);
  Lookahead ahead;
  Slice slice;
  slice.b_steps = b_steps;
  const bool transposed = is_transposed(m);
  for (int k = 0; k < m.depth; k += slice.depth) {
    slice.first = k;
    if (transposed) {
      take_columns(m, k, std::min(step, m.depth - k), scratch + deepest * width, slice);
    } else {
      take_rows(m, k, std::min(step, m.depth - k), slice);
    }
    for (int column = 0; column < m.columns; column += width) {
      Matmul block = part_of(m, 0, m.rows, column, std::min(width, m.columns - column));
      const int next_column = column + width < m.columns ? column + width : 0;
      const int next_k = next_column > 0 ? k : k + slice.depth;
      if (large && next_k < m.depth) {
        ahead.expect_b(m, next_k, std::min(step, m.depth - next_k), next_column,
                       std::min(width, m.columns - next_column));
        block.ahead = &ahead;
      }
      multiply_block(block, slice, scratch);
    }
  }
}

constexpr bool fills_a_block(int columns) { return columns > (fewest_vectors - 1) * lanes; }

void multiply_skipping(const Matmul& m, float* scratch) {
  const int rest = fills_a_block(m.columns % width) ? 0 : m.columns % width;
  const int columns = m.columns - rest;
  const int step = round_up(divide_up(m.rows, divide_up(m.rows, most_rows)), 16);
  for (int row = 0; row < m.rows && columns > 0; row += step) {
    multiply_rows(part_of(m, row, std::min(step, m.rows - row), 0, columns), {m.b_stride},
                  Lookahead::suits(m), scratch);
  }
  if (rest > 0) multiply(part_of(m, 0, m.rows, columns, rest), scratch);
}

/// Estimates the fraction of the depth that is not skipped, for rows alone or in pairs. It samples
/// runs of 16 down a diagonal of A, since a ReLU unit is often off, or on, for a whole batch.
double share_kept(const Matmul& m, bool in_pairs) {
  constexpr int runs = 16;
  constexpr int run = 16;
  const bool transposed = is_transposed(m);
  const int row_room = m.rows - (transposed ? run : 2);
  const int depth_room = m.depth - (transposed ? 1 : run);
  std::size_t count = 0;
  for (int i = 0; i < runs; ++i) {
    int row = static_cast<int>(std::int64_t{row_room} * i / (runs - 1));
    int k = static_cast<int>(std::int64_t{depth_room} * i / (runs - 1));
    while (transposed && m.a_rows.run_length(row, run) < run) --row;
    while (!transposed && m.a_depth.run_length(k, run) < run) --k;
    std::uint64_t bits = nonzeros(m.a + m.a_rows[row] + m.a_depth[k], 0, run);
    if (in_pairs && transposed) {
      bits = ((bits | bits >> 1) & 0x5555) * 3;
    } else if (in_pairs) {
      bits |= nonzeros(m.a + m.a_rows[row + 1] + m.a_depth[k], 0, run);
    }
    count += hwy::PopCount(bits);
  }
  return static_cast<double>(count) / (runs * run);
}

double skipping_cost(const Matmul& m) {
  if (m.rows < 16 || m.depth < 32 || !fills_a_block(m.columns) || !is_cheap(m.activation))
    return impossible_cost;
  if (is_transposed(m) && m.a_rows.run_length(0, 16) < 16) return impossible_cost;
  const bool in_pairs = m.columns <= fewest_vectors * lanes;
  // A wide C leaves the second-level cache between one block of the depth and the next.
  const double of_c = 1.0 * std::min(m.rows, most_rows) * m.columns > 128 * 1024 ? 0.1 : 0;
  return 0.13 + of_c + (in_pairs ? 1 : 1.2) * share_kept(m, in_pairs);
}

/// C^T = B^T A^T, for a B that is not transposed and an A that is contiguous across its rows. The
/// rows of the new B are at the offsets of `m.a_depth`, which may be a table in place of a stride.
Matmul transposed(const Matmul& m, float* c) {
  return {.rows = m.columns,
          .columns = m.rows,
          .depth = m.depth,
          .a = m.b,
          .a_rows = {1},
          .a_depth = {m.b_stride},
          .b = m.a + m.a_rows[0],
          .b_stride = m.a_depth.stride,
          .c = c,
          .c_rows = {round_up(m.rows, 16)},
          .start = m.start};
}

/// Rows that are read through a table must come in runs of whole blocks, since the tile cannot take
/// what is left over.
bool has_whole_runs(const Matmul& m) {
  if (m.a_rows.table == nullptr) return m.a_rows.stride == 1;
  for (int row = 0; row < m.rows; row += sparse_b_unit) {
    if (m.a_rows.run_length(row, std::min(sparse_b_unit, m.rows - row)) < sparse_b_unit)
      return false;
  }
  return true;
}

double skipping_b_cost(const Matmul& m) {
  const bool resumes = m.start == Matmul::Start::resume;
  if (m.b_transposed || m.activation != Activation::identity ||
      (m.start != Matmul::Start::zero && !resumes) || !has_whole_runs(m))
    return impossible_cost;
  // The extra terms are for packing the new B, and for transposing C.
  return skipping_cost(transposed(m, nullptr)) + 4.0 / m.columns + (resumes ? 16.0 : 8.0) / m.depth;
}

void multiply_skipping_b(const Matmul& m, float* scratch) {
  constexpr int columns = 128;
  float* const block = scratch + packed_bytes / sizeof(float);
  for (int row = 0, rows = 0; row < m.rows; row += rows) {
    rows = m.a_rows.run_length(row, std::min(sparse_b_floats / columns, m.rows - row));
    for (int column = 0; column < m.columns; column += columns) {
      const Matmul part = part_of(m, row, rows, column, std::min(columns, m.columns - column));
      const Matmul turned = transposed(part, block);
      const std::ptrdiff_t pitch = turned.c_rows.stride;
      if (m.start == Matmul::Start::resume)
        transpose(part.c, m.c_rows.stride, rows, part.columns, block, pitch);
      if (m.a_depth.table == nullptr) {
        multiply_skipping(turned, scratch);
      } else {
        multiply_rows(turned, m.a_depth, false, scratch);
      }
      transpose(block, pitch, turned.rows, turned.columns, part.c, m.c_rows.stride);
    }
  }
}

#else

double skipping_cost(const Matmul& /*m*/) { return impossible_cost; }
double skipping_b_cost(const Matmul& /*m*/) { return impossible_cost; }
void multiply_skipping(const Matmul& m, float* scratch) { multiply(m, scratch); }
void multiply_skipping_b(const Matmul& m, float* scratch) { multiply(m, scratch); }

#endif

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(skipping_cost);
HWY_EXPORT(skipping_b_cost);
HWY_EXPORT(multiply_skipping);
HWY_EXPORT(multiply_skipping_b);

double sparse_a_cost(const Matmul& matmul) { return HWY_DYNAMIC_DISPATCH(skipping_cost)(matmul); }
double sparse_b_cost(const Matmul& matmul) { return HWY_DYNAMIC_DISPATCH(skipping_b_cost)(matmul); }

void multiply_sparse_a(const Matmul& matmul, float* scratch) {
  HWY_DYNAMIC_DISPATCH(multiply_skipping)(matmul, scratch);
}

void multiply_sparse_b(const Matmul& matmul, float* scratch) {
  HWY_DYNAMIC_DISPATCH(multiply_skipping_b)(matmul, scratch);
}

}  // namespace qflint::kernels::simd
#endif
