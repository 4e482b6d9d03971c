// The one matmul behind dense layers and convolutions, forward and backward:
//
//   C[rows][columns] = finish(start + A[rows][depth] B[depth][columns])
//
// Each element is one chain of multiply-adds in the order of depth, whatever the tiles, the blocks
// and the threads. So none of those can change a bit of the result.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/ops/matrix.h"
#include "qflint/settings.hpp"

namespace qflint::kernels::simd {

/// The offset of the ith row or column: i * stride, or an entry of a table. With a table of pixels
/// and a table of taps (the inputs under a filter), an image is read as its im2col matrix of
/// patches, which is never stored.
struct Axis {
  std::ptrdiff_t stride = 1;
  const std::int32_t* table = nullptr;

  [[nodiscard]] std::ptrdiff_t operator[](int i) const {
    return table != nullptr ? table[i] : i * stride;
  }

  /// How many indices from `first` on, up to `most`, are contiguous in memory.
  [[nodiscard]] int run_length(int first, int most) const {
    if (table == nullptr) return stride == 1 ? most : 1;
    int length = 1;
    while (length < most && table[first + length] == table[first] + length) ++length;
    return length;
  }
};

class Lookahead;

struct Matmul {
  enum class Start {
    zero,
    bias,
    resume,  ///< From what C holds, as if this depth came after an earlier matmul's.
    add,     ///< From zero, and added to C at the end. Rows of C may then overlap.
  };

  int rows;
  int columns;
  int depth;

  const float* a;  ///< A(row, k) = a[a_rows[row] + a_depth[k]]
  Axis a_rows;
  Axis a_depth;

  const float* b;  ///< B(k, column) = b[k * b_stride + column]
  std::ptrdiff_t b_stride;
  bool b_transposed = false;  ///< ...or b[column * b_stride + k].

  float* c;  ///< C(row, column) = c[c_rows[row] + column]
  Axis c_rows;

  Start start = Start::zero;
  const float* bias = nullptr;

  /// Without `y`, finish(z) = f(z). With it, finish(dL/dy) = dL/dz at y(row, column).
  Activation activation = Activation::identity;
  const float* y = nullptr;
  std::ptrdiff_t y_stride = 0;

  Lookahead* ahead = nullptr;  ///< The prefetcher, set by the loops around the tile.

  /// Adjusts `start` and `activation` for a matmul that is one slice of a longer depth.
  void continue_sums(bool has_before, bool has_after) {
    if (has_before && start != Start::add) start = Start::resume;
    if (has_after) activation = Activation::identity;
  }
};

/// Scratch for a block of B: 128 KB, which leaves room in any core's second-level cache.
inline constexpr int packed_floats = 32 * 1024;
/// The scratch continues with a block of this size, for a copy of a transposed A.
inline constexpr int copied_rows = 96;
inline constexpr int copied_depth = 128;
inline constexpr std::size_t packed_bytes =
    (packed_floats + copied_rows * copied_depth) * sizeof(float);

/// The cost of a method that cannot do a matmul. Costs are fractions of the fp32 tile's time.
inline constexpr double impossible_cost = 9;

/// Some rows and columns of a matmul, as a matmul.
Matmul part_of(const Matmul& whole, int first_row, int rows, int first_column, int columns);

/// A slice of a matmul's depth. It resumes from the sums of any slice before it, and applies no
/// activation if there is one after it.
Matmul slice_of(const Matmul& whole, int first, int depth);

/// Runs the matmul with the fp32 register tile, on this thread.
void multiply(const Matmul& matmul, float* packed);

/// For a B that many matmuls share, as the steps of an LSTM do: `pack_panels` lays all of it out
/// in `panel_floats` floats, and `multiply_panels` reads those in its place, on this thread.
std::size_t panel_floats(const Matmul& matmul);
void pack_panels(const Matmul& matmul, float* panels);
void multiply_panels(const Matmul& matmul, const float* panels);

/// sums[column] = the sum over the rows: a bias's gradient.
void sum_rows(Matrix matrix, std::ptrdiff_t rows, int columns, float* sums);

}  // namespace qflint::kernels::simd
