// The matmul's microkernel: a tile of C, held in registers during the loop over the depth.
#if defined(QFLINT_SIMD_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QFLINT_SIMD_TILE_INL_H
#undef QFLINT_SIMD_TILE_INL_H
#else
#define QFLINT_SIMD_TILE_INL_H
#endif

#include <algorithm>

#include "kernels/math/round.h"
#include "kernels/simd/lookahead.h"
#include "kernels/simd/matmul.h"
#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {

// A step of depth loads one vector of B for each column of the tile and broadcasts one value of A
// for each row. With 16 registers, 6 x 2 sums + 2 + 1 fit; with 32, 6 x 4 + 4 + 1. Either way there
// are fewer loads than multiply-adds, and more sums than the 8 that two 4-cycle FMA units keep in
// flight.
constexpr int max_vectors = registers / 8;
constexpr int panel_width = max_vectors * lanes;

/// A narrower tile is taller, up to the 8 rows for whose addresses there are integer registers.
constexpr int tallest(int vectors) { return vectors * 8 < registers - vectors ? 8 : 6; }

/// Operands that are one float to a lane. bf16.cpp has `Pairs`, with two bf16 values.
struct Singles {
  static HWY_INLINE Vector multiply_add(Vector a, Vector b, Vector sums) {
    return hn::MulAdd(a, b, sums);
  }
};

/// Columns of B in panels of `panel_width`, each of which can be read in whole vectors.
struct Panels {
  const float* data;
  std::ptrdiff_t step;  ///< From one k to the next.
  std::ptrdiff_t next;  ///< From one panel to the next.
  int count;
  int first_column;
};

/// The slow path for finishing sums, after they are spilled to memory: for a costly activation, or
/// a partial vector at the edge of C.
#if HWY_COMPILER_GCC_ACTUAL
__attribute__((noclone))  // GCC would copy it for each width of tile.
#endif
HWY_NOINLINE inline void
finish_slowly(const Matmul& m, const float* sums, int first_row, int rows, int first_column,
              int vectors) {
  // tanh is the usual costly activation, so whole vectors of it have loops with no branch.
  if (m.activation == Activation::tanh && m.start != Matmul::Start::add &&
      first_column + vectors * lanes <= m.columns) {
    const std::ptrdiff_t width = vectors * lanes;
    for (int row = first_row; row < first_row + rows; ++row, sums += width) {
      float* c = m.c + m.c_rows[row] + first_column;
      const float* y = m.y != nullptr ? m.y + row * m.y_stride + first_column : nullptr;
      for (int i = 0; y == nullptr && i < width; i += lanes) {
        store(hyperbolic_tangent(load(sums + i)), c + i);
      }
      for (int i = 0; y != nullptr && i < width; i += lanes) {
        store(back_through(Activation::tanh, load(y + i), load(sums + i)), c + i);
      }
    }
    return;
  }
  for (int row = first_row; row < first_row + rows; ++row) {
    for (int v = 0, column = first_column; v < vectors; ++v, column += lanes, sums += lanes) {
      const int count = m.columns - column;
      float* c = m.c + m.c_rows[row] + column;
      Vector sum = load(sums);
      if (m.start == Matmul::Start::add) {
        sum += load_first(c, count);
      } else if (m.y != nullptr) {
        sum = back_through(m.activation, load_first(m.y + row * m.y_stride + column, count), sum);
      } else {
        sum = activate(m.activation, sum);
      }
      store_first(sum, c, count);
    }
  }
}

// Each row r and vector v of the tile. The sums stay in registers only if these loops are unrolled.
#define QFLINT_FOR_TILE \
  HWY_UNROLL(8) for (int r = 0; r < Rows; ++r) HWY_UNROLL(4) for (int v = 0; v < Vectors; ++v)

/// Computes `Rows` rows of C from `row` on, across some panels of `Vectors` vectors each.
template <class Operands, int Rows, int Vectors, bool DepthTable>
HWY_NOINLINE void multiply_tiles(const Matmul& m, const Panels& panels, int row) {
  const float* a[Rows];
  float* c[Rows];
  for (int r = 0; r < Rows; ++r) {
    a[r] = m.a + m.a_rows[row + r];
    c[r] = m.c + m.c_rows[row + r];
  }

  constexpr bool fetches = !DepthTable && Vectors == max_vectors && Rows > 3;
  if (fetches && m.ahead != nullptr) m.ahead->expect_rows(m, row + Rows, Rows);

  for (int panel = 0; panel < panels.count; ++panel) {
    const int column = panels.first_column + panel * panel_width;
    const int width = m.columns - column;
    const auto load_part = [&](const float* source, int v) HWY_ATTR {
      return load_first(source + column + v * lanes, v + 1 < Vectors ? lanes : width - v * lanes);
    };

    Vector sums[Rows][Vectors];
    if (m.start == Matmul::Start::resume) {
      QFLINT_FOR_TILE sums[r][v] = load_part(c[r], v);
    } else if (m.start == Matmul::Start::bias) {
      QFLINT_FOR_TILE sums[r][v] = r == 0 ? load_part(m.bias, v) : sums[0][v];
    } else {
      QFLINT_FOR_TILE sums[r][v] = zero();
    }

    const float* b = panels.data + panel * panels.next;
    for (std::ptrdiff_t k = 0; k < m.depth;) {
      std::ptrdiff_t end = m.depth;
      if (fetches && m.ahead != nullptr) {
        m.ahead->fetch();
        end = std::min(end, k + Lookahead::steps);
      }
      HWY_UNROLL(2)
      for (; k < end; ++k, b += panels.step) {
        const std::ptrdiff_t offset = DepthTable ? m.a_depth.table[k] : k * m.a_depth.stride;
        QFLINT_FOR_TILE
        sums[r][v] =
            Operands::multiply_add(broadcast(a[r][offset]), load(b + v * lanes), sums[r][v]);
      }
    }

    if (width < Vectors * lanes || !is_cheap(m.activation)) {
      HWY_ALIGN float spilled[Rows * Vectors * lanes];
      QFLINT_FOR_TILE store(sums[r][v], spilled + (r * Vectors + v) * lanes);
      finish_slowly(m, spilled, row, Rows, column, Vectors);
    } else if (m.start == Matmul::Start::add) {
      QFLINT_FOR_TILE
      store(sums[r][v] + load(c[r] + column + v * lanes), c[r] + column + v * lanes);
    } else if (m.y == nullptr || m.activation == Activation::identity) {
      const Vector floor = floor_of(m.activation == Activation::relu);
      QFLINT_FOR_TILE store(at_least(sums[r][v], floor), c[r] + column + v * lanes);
    } else {
      const float* y = m.y + row * m.y_stride + column;
      const std::ptrdiff_t y_stride = m.y_stride;
      QFLINT_FOR_TILE {
        store(back_through(Activation::relu, load(y + r * y_stride + v * lanes), sums[r][v]),
              c[r] + column + v * lanes);
      }
    }
  }
}

#undef QFLINT_FOR_TILE

template <class Operands, int Vectors, bool DepthTable>
void sweep_rows(const Matmul& m, const Panels& panels) {
  int row = 0;
  // Scalar code and SSE4 are last resorts. They have fewer tiles, to keep the policy library small.
  if constexpr (HWY_TARGET == HWY_SSE4) {
    for (; row + 4 <= m.rows; row += 4)
      multiply_tiles<Operands, 4, Vectors, DepthTable>(m, panels, row);
  } else if constexpr (lanes > 1) {
    // Tiles of 1 or 2 rows would leave the FMA units idle, so the last rows go in 4s and 3s.
    constexpr int tall = tallest(Vectors);
    const auto splits = [](int rows) { return rows >= 0 && rows != 1 && rows != 2 && rows != 5; };
    for (; splits(m.rows - row - tall); row += tall)
      multiply_tiles<Operands, tall, Vectors, DepthTable>(m, panels, row);
    for (; splits(m.rows - row - 4) || m.rows - row == 5; row += 4)
      multiply_tiles<Operands, 4, Vectors, DepthTable>(m, panels, row);
    for (; row + 3 <= m.rows; row += 3)
      multiply_tiles<Operands, 3, Vectors, DepthTable>(m, panels, row);
  }
  for (; row < m.rows; ++row) multiply_tiles<Operands, 1, Vectors, DepthTable>(m, panels, row);
}

/// Computes every row of C, across panels that are `vectors` wide.
template <class Operands, int Vectors = max_vectors>
void sweep(const Matmul& m, const Panels& panels, int vectors) {
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) {  // Three vectors are split into two and one.
      sweep<Operands, Vectors / 2>(m, panels, std::min(vectors, Vectors / 2));
      if (vectors <= Vectors / 2) return;
      Panels rest = panels;
      rest.data += 2 * lanes;
      rest.first_column += 2 * lanes;
      return sweep<Operands, 1>(m, rest, 1);
    }
  }
  if (m.a_depth.table != nullptr) return sweep_rows<Operands, Vectors, true>(m, panels);
  sweep_rows<Operands, Vectors, false>(m, panels);
}

/// Computes all of C, from a B that is packed in panels of [depth][panel_width].
template <class Operands>
void sweep_panels(const Matmul& m, const float* packed) {
  const std::ptrdiff_t panel_size = std::ptrdiff_t{m.depth} * panel_width;
  const int whole = m.columns / panel_width;
  if (whole > 0) sweep<Operands>(m, {packed, panel_width, panel_size, whole, 0}, max_vectors);
  const int done = whole * panel_width;
  if (done == m.columns) return;
  sweep<Operands>(m, {packed + whole * panel_size, panel_width, panel_size, 1, done},
                  (m.columns - done + lanes - 1) / lanes);
}

/// A block of B that is small enough to pack. The block after the last has `columns` <= 0.
struct Block {
  int k, depth, column, columns;
};

/// Calls work(block, the next block) for each block of B, down the depth and then across.
template <class Work>
HWY_INLINE void for_each_block(int depth, int columns, int deepest, const Work& work) {
  const int width = std::min(256, round_up(columns, panel_width));
  const int slice = divide_up(depth, divide_up(depth, std::min(deepest, packed_floats / width)));
  const auto block_at = [&](int k, int column) {
    return Block{k, std::min(slice, depth - k), column, std::min(width, columns - column)};
  };
  for (Block block = block_at(0, 0); block.columns > 0;) {
    const Block next = block.k + slice < depth ? block_at(block.k + slice, block.column)
                                               : block_at(0, block.column + width);
    work(block, next);
    block = next;
  }
}

}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
