// A large matmul waits for memory each time that it moves on to new rows or a new block. So the
// tile prefetches what comes next, a few cache lines at a time, while the multiply-adds go on.
#pragma once

#include <algorithm>
#include <cstddef>

#include "kernels/simd/matmul.h"
#include "kernels/simd/prefetch.h"

namespace qflint::kernels::simd {

class Lookahead {
 public:
  /// The steps of depth that the tile takes between one burst of prefetches and the next.
  static constexpr int steps = 16;

  /// Whether the operands are too large to stay in a core's own caches. Images never are.
  static bool suits(const Matmul& m) {
    const double floats = 1.0 * m.rows * m.depth + 1.0 * m.columns * (m.rows + m.depth);
    return floats > 128 * 1024 && m.a_depth.table == nullptr && m.c_rows.table == nullptr;
  }

  /// If A is packed a block at a time, the tile's rows of A are in cache already, and are not
  /// fetched.
  explicit Lookahead(bool a_is_packed = false) : a_is_packed_(a_is_packed) {}

  /// The block of B with these depths and columns is to be packed next.
  void expect_b(const Matmul& m, int k, int depth, int column, int columns) {
    // Just enough, since a longer burst would stall the core. Few rows leave little time for B.
    lines_ = std::min(8 + 640 / m.rows, 28);
    b_ = m.b_transposed ? Rectangle{m.b + column * m.b_stride + k, m.b_stride, columns, depth}
                        : Rectangle{m.b + k * m.b_stride + column, m.b_stride, depth, columns};
  }

  /// All of this matmul's A is to be packed next.
  void expect_a(const Matmul& m) {
    a_ = m.a_depth.stride == 1 ? Rectangle{m.a, m.a_rows.stride, m.rows, m.depth}
                               : Rectangle{m.a, m.a_depth.stride, m.depth, m.rows};
  }

  /// These rows of A and C belong to the next tile.
  void expect_rows(const Matmul& m, int row, int rows) {
    rows = std::min(rows, m.rows - row);
    if (rows <= 0) return;
    c_ = {m.c + row * m.c_rows.stride, m.c_rows.stride, rows, m.columns};
    if (a_is_packed_) return;
    const float* a = m.a + row * m.a_rows.stride;
    a_ = m.a_depth.stride == 1 ? Rectangle{a, m.a_rows.stride, rows, m.depth}
                               : Rectangle{a + rows - 1, m.a_depth.stride, m.depth, 1};
  }

  /// Inlined by force: a call would spill the tile's registers.
  [[gnu::always_inline]] void fetch() { fetch(lines_); }
  [[gnu::always_inline]] void fetch(int count) { b_.fetch(a_.fetch(c_.fetch(count))); }

 private:
  struct Rectangle {
    const float* row = nullptr;
    std::ptrdiff_t stride = 0;
    int rows = 0;
    int columns = 0;
    int column = 0;

    /// Prefetches up to `count` cache lines, and returns how much of `count` is left over.
    [[gnu::always_inline]] int fetch(int count) {
      for (; count > 0 && rows > 0; --count) {
        prefetch_to_l2(row + column);
        if ((column += 16) < columns) continue;
        column = 0;
        if (--rows > 0) row += stride;
      }
      return count;
    }
  };

  bool a_is_packed_;
  int lines_ = 12;
  Rectangle a_, b_, c_;
};

}  // namespace qflint::kernels::simd
