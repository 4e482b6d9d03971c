#include "kernels/simd/sparse.h"

#include <algorithm>
#include <cstdint>

#include "kernels/math/round.h"
#include "kernels/simd/lookahead.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/sparse.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

/// A row has up to as many sums as two 4-cycle FMA units keep in flight. With fewer than half of
/// that, the tile is quicker.
constexpr int most_vectors = 8;
constexpr int fewest_vectors = 4;
constexpr int width = most_vectors * lanes;
/// A row's part of a block's depth has a bit for each step, in one word.
constexpr int deepest = 64;
constexpr int block_floats = 6 * 1024;  ///< 24 KB.
constexpr int most_rows = 128;          ///< That share a packed block.

/// Some of the depth, of some rows of A.
struct Slice {
  int first, depth;
  const float* a[most_rows];
  std::uint64_t nonzeros[most_rows];
};

/// Lays a block of B out as [depth][Vectors * lanes].
template <int Vectors>
void pack(const Product& p, const Slice& slice, float* packed) {
  constexpr int pitch = Vectors * lanes;
  if (p.b_transposed) {
    for (int k = 1; k <= slice.depth && p.columns < pitch; ++k)
      store(zero(), packed + k * pitch - lanes);
    return transpose(p.b + slice.first, p.b_stride, p.columns, slice.depth, packed, pitch);
  }
  const float* from = p.b + slice.first * p.b_stride;
  const int columns = p.columns;
  for (int k = 0; k < slice.depth; ++k, from += p.b_stride, packed += pitch) {
    for (int i = 0; i < pitch - lanes; i += lanes) store(load(from + i), packed + i);
    store(load_first(from + pitch - lanes, columns - (pitch - lanes)), packed + pitch - lanes);
  }
}

#define QFLINT_FOR_VECTORS HWY_UNROLL(8) for (int v = 0; v < Vectors; ++v)

/// For at most `width` columns. Only the last vector can be ragged.
template <int Vectors = most_vectors>
HWY_NOINLINE void multiply_block(const Product& p, const Slice& slice, float* packed) {
  if constexpr (Vectors > fewest_vectors) {
    if (p.columns <= (Vectors - 1) * lanes) return multiply_block<Vectors - 1>(p, slice, packed);
  }
  pack<Vectors>(p, slice, packed);
  const std::ptrdiff_t ragged = p.columns - (Vectors - 1) * lanes;
  const auto read = [=](const float* row, int v) HWY_ATTR {
    return load_first(row + v * lanes, v + 1 < Vectors ? lanes : ragged);
  };
  const bool finishes = slice.first + slice.depth == p.depth && p.activation == Activation::relu;
  const int lines_a_row = divide_up(block_floats / 16, p.rows);
  const bool adds = p.start == Product::Start::add;
  const bool resumes = !adds && (slice.first > 0 || p.start == Product::Start::resume);

  for (int row = 0; row < p.rows; ++row) {
    if (p.ahead != nullptr) p.ahead->fetch(lines_a_row);
    const float* a = slice.a[row];
    float* c = p.c + p.c_rows[row];
    Vector sums[Vectors];
    if (resumes || p.start == Product::Start::bias) {
      const float* start = resumes ? c : p.bias;
      QFLINT_FOR_VECTORS sums[v] = read(start, v);
    } else {
      QFLINT_FOR_VECTORS sums[v] = zero();
    }

    for (std::uint64_t left = slice.nonzeros[row]; left != 0; left &= left - 1) {
      const std::size_t k = hwy::Num0BitsBelowLS1Bit_Nonzero64(left);
      const Vector x = broadcast(a[k]);
      const float* b = packed + k * Vectors * lanes;
      QFLINT_FOR_VECTORS sums[v] = hn::MulAdd(x, load(b + v * lanes), sums[v]);
    }

    if (adds) {
      QFLINT_FOR_VECTORS sums[v] += read(c, v);
    } else if (finishes && p.y == nullptr) {
      QFLINT_FOR_VECTORS sums[v] = relu(sums[v]);
    } else if (finishes) {
      const float* y = p.y + row * p.y_stride;
      QFLINT_FOR_VECTORS sums[v] = back_through(Activation::relu, read(y, v), sums[v]);
    }
    QFLINT_FOR_VECTORS store_first(sums[v], c + v * lanes, v + 1 < Vectors ? lanes : ragged);
  }
}

#undef QFLINT_FOR_VECTORS

/// How many steps from `first` on, up to `most`, lie side by side in a row of A.
int run_length(const Product& p, int first, int most) {
  if (p.a_depth.table == nullptr) return p.a_depth.stride == 1 ? most : 1;
  int length = 1;
  while (length < most && p.a_depth.table[first + length] == p.a_depth.table[first] + length)
    ++length;
  return length;
}

bool is_transposed(const Product& p) { return p.a_depth.table == nullptr && p.a_depth.stride != 1; }

/// The rows of a transposed A are first made contiguous, in `copy`.
void take_slice(const Product& p, int first, int most, float* copy, Slice& slice) {
  const float* a = p.a + p.a_depth[first];
  const bool copies = is_transposed(p);
  slice.first = first;
  slice.depth = copies ? most : run_length(p, first, most);
  if (copies) transpose(a, p.a_depth.stride, slice.depth, p.rows, copy, deepest);
  for (int row = 0; row < p.rows; ++row) {
    slice.a[row] = copies ? copy + row * deepest : a + p.a_rows[row];
    slice.nonzeros[row] = nonzeros(slice.a[row], 0, slice.depth);
  }
}

/// At most `most_rows`.
void multiply_rows(const Product& p, bool large, float* scratch) {
  const int room =
      std::min(deepest, block_floats / std::min(width, round_up(p.columns, 16)) / 8 * 8);
  const int step = round_up(divide_up(p.depth, divide_up(p.depth, room)), 8);
  Lookahead ahead;
  Slice slice;
  for (int k = 0; k < p.depth; k += slice.depth) {
    take_slice(p, k, std::min(step, p.depth - k), scratch + block_floats, slice);
    for (int column = 0; column < p.columns; column += width) {
      Product block = part_of(p, 0, p.rows, column, std::min(width, p.columns - column));
      const int next_column = column + width < p.columns ? column + width : 0;
      const int next_k = next_column > 0 ? k : k + slice.depth;
      if (large && next_k < p.depth) {
        ahead.expect_b(p, next_k, std::min(step, p.depth - next_k), next_column,
                       std::min(width, p.columns - next_column));
        block.ahead = &ahead;
      }
      multiply_block(block, slice, scratch);
    }
  }
}

constexpr bool fills_a_block(int columns) { return columns > (fewest_vectors - 1) * lanes; }

void multiply_skipping(const Product& p, float* scratch) {
  const int rest = fills_a_block(p.columns % width) ? 0 : p.columns % width;
  const int columns = p.columns - rest;
  const int step = divide_up(p.rows, divide_up(p.rows, most_rows));
  for (int row = 0; row < p.rows && columns > 0; row += step) {
    multiply_rows(part_of(p, row, std::min(step, p.rows - row), 0, columns), Lookahead::suits(p),
                  scratch);
  }
  if (rest > 0) multiply(part_of(p, 0, p.rows, columns, rest), scratch);
}

bool pays(const Product& p) {
  if (p.rows < 16 || p.depth < 32 || !fills_a_block(p.columns) || !is_cheap(p.activation))
    return false;
  if (!is_transposed(p) && run_length(p, 0, 32) < 32) return false;
  // Runs of 16 down a diagonal, since a unit is often off, or on, for a whole batch.
  constexpr int runs = 16;
  constexpr int run = 16;
  const int row_room = p.rows - (is_transposed(p) ? run : 1);
  const int depth_room = p.depth - (is_transposed(p) ? 1 : run);
  std::size_t count = 0;
  for (int i = 0; i < runs; ++i) {
    int k = depth_room / (runs - 1) * i;
    while (!is_transposed(p) && run_length(p, k, run) < run) --k;
    count +=
        hwy::PopCount(nonzeros(p.a + p.a_rows[row_room / (runs - 1) * i] + p.a_depth[k], 0, run));
  }
  return count <= runs * run * 5 / 8;
}

#else

bool pays(const Product& /*p*/) { return false; }
void multiply_skipping(const Product& p, float* scratch) { multiply(p, scratch); }

#endif

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(pays);
HWY_EXPORT(multiply_skipping);

bool is_sparse(const Product& product) { return HWY_DYNAMIC_DISPATCH(pays)(product); }

void multiply_sparse(const Product& product, float* scratch) {
  HWY_DYNAMIC_DISPATCH(multiply_skipping)(product, scratch);
}

}  // namespace qflint::kernels::simd
#endif
