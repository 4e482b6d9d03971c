// The matrices are Toom and Cook's. A and G evaluate polynomials at n points, the last of which is
// infinity, and B interpolates by Lagrange's formula. They are worked out at compile time, so a
// coefficient of 0 costs nothing.
#include "kernels/simd/winograd_transforms.h"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/winograd_transforms.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

#if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || HWY_TARGET == HWY_NEON

constexpr int largest = 6;

/// The finite points for n of 4, 5 and 6. Among short fractions these gave the least rounding error
/// on random data: for 5, a third of that from the usual 0, 1, -1 and 2.
constexpr double point(int n, int j) {
  constexpr double points[][largest - 1] = {
      {0, 1, -1}, {0.375, -0.375, 1.25, -1.25}, {0, 0.625, -0.625, 1.5, -1.5}};
  return points[n - 4][j];
}

struct Coefficients {
  int rows, columns;
  double at[largest][largest] = {};

  [[nodiscard]] constexpr Coefficients transposed() const {
    Coefficients result = {columns, rows};
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j) result.at[j][i] = at[i][j];
    }
    return result;
  }
};

/// Row j has the first `terms` powers of point j.
constexpr Coefficients evaluation(int n, int terms) {
  Coefficients powers = {n, terms};
  for (int j = 0; j < n - 1; ++j) {
    for (int k = 0; k < terms; ++k)
      powers.at[j][k] = k == 0 ? 1 : powers.at[j][k - 1] * point(n, j);
  }
  powers.at[n - 1][terms - 1] = 1;
  return powers;
}

/// Row j of B^T is the polynomial whose roots are all the other finite points.
constexpr Coefficients matrix_bt(WinogradSize size) {
  const int n = size.n();
  Coefficients bt = {n, n};
  for (int j = 0; j < n; ++j) {
    bt.at[j][0] = 1;
    for (int other = 0; other < n - 1; ++other) {
      for (int k = n - 1; k >= 0 && other != j; --k)
        bt.at[j][k] = (k > 0 ? bt.at[j][k - 1] : 0) - point(n, other) * bt.at[j][k];
    }
  }
  return bt;
}

/// G includes the denominators of Lagrange's formula.
constexpr Coefficients matrix_g(WinogradSize size) {
  Coefficients g = evaluation(size.n(), size.r);
  for (int j = 0; j < size.n() - 1; ++j) {
    for (int other = 0; other < size.n() - 1; ++other) {
      for (int k = 0; k < size.r && other != j; ++k)
        g.at[j][k] /= point(size.n(), j) - point(size.n(), other);
    }
  }
  return g;
}

enum class Part { input, weights, output };

constexpr Coefficients matrix_of(WinogradSize size, Part part, bool backward) {
  const Coefficients forward = part == Part::input     ? matrix_bt(size)
                               : part == Part::weights ? matrix_g(size)
                                                       : evaluation(size.n(), size.m).transposed();
  return backward ? forward.transposed() : forward;
}

/// Calls visit(0), visit(1) and so on, each with a compile-time constant.
template <int Count, class Visit>
HWY_INLINE void unrolled(const Visit& visit) {
  [&]<int... Index>(std::integer_sequence<int, Index...>) HWY_ATTR {
    (visit(std::integral_constant<int, Index>()), ...);
  }
  (std::make_integer_sequence<int, Count>());
}

/// Keeps the compiler from working out every element's address beforehand, and spilling them all.
template <class Float>
HWY_INLINE Float* opaque(Float* pointer) {
#if !HWY_COMPILER_MSVC
  asm volatile("" : "+r"(pointer));
#endif
  return pointer;
}

template <int Size, Part Which, bool Backward>
struct Transformer {
  static constexpr Coefficients t = matrix_of(winograd_sizes[Size], Which, Backward);

  /// Row `Row` of T, times x[0], x[step] and so on, as far as column `Column`.
  template <int Row, int Column = t.columns - 1>
  static HWY_INLINE Vector dot(const Vector* x, std::ptrdiff_t step) {
    constexpr auto factor = static_cast<float>(t.at[Row][Column]);
    constexpr bool is_first = [] {
      int before = 0;
      while (before < Column && t.at[Row][before] == 0) ++before;
      return before == Column;
    }();
    const Vector term = x[Column * step];
    if constexpr (is_first) {
      return factor == 1 ? term : broadcast(factor) * term;
    } else if constexpr (factor == 0) {
      return dot<Row, Column - 1>(x, step);
    } else {
      const Vector rest = dot<Row, Column - 1>(x, step);
      return factor == 1    ? rest + term
             : factor == -1 ? rest - term
                            : hn::MulAdd(broadcast(factor), term, rest);
    }
  }

  /// Transforms one vector of each element of a tile. First x T^T, a row at a time, and then T
  /// times each column.
  static HWY_INLINE void transform_vector(const TileRow& row, std::ptrdiff_t tile, int first) {
    const float* from = row.from.data + tile * row.from.next + first;
    Vector half[t.columns * t.rows];
    unrolled<t.columns>([&](auto i) HWY_ATTR {
      Vector x[t.columns];
      from = opaque(i == 0 ? from : from + row.from.down);
      unrolled<t.columns>([&](auto j) HWY_ATTR { x[j] = load(from + j * row.from.across); });
      unrolled<t.rows>([&](auto j) HWY_ATTR { half[i * t.rows + j] = dot<j>(x, 1); });
    });

    float* to = row.to.data + tile * row.to.next + first;
    const Vector floor = floor_of(row.relu);
    unrolled<t.rows>([&](auto j) HWY_ATTR {
      to = opaque(j == 0 ? to : to + row.to.across);
      unrolled<t.rows>([&](auto i) HWY_ATTR {
        Vector y = dot<i>(half + j, t.rows);
        if constexpr (Backward && Which == Part::input) y += load(to + i * row.to.down);
        if constexpr (!Backward && Which == Part::output) {
          y = at_least(y + load(row.bias + first), floor);
        }
        store(y, to + i * row.to.down);
      });
    });
  }

  static HWY_FLATTEN void transform(const TileRow row) {
    for (int tile = 0; tile < row.count; ++tile) {
      for (int first = 0; first < row.run; first += lanes) transform_vector(row, tile, first);
    }
  }
};

template <bool Backward>
Transforms transforms_of(int size) {
  Transforms found = {};
  unrolled<winograd_sizes.size()>([&](auto index) HWY_ATTR {
    if (index != size) return;
    found = {Transformer<index, Part::input, Backward>::transform,
             Transformer<index, Part::weights, Backward>::transform,
             Transformer<index, Part::output, Backward>::transform};
  });
  return found;
}

bool is_compiled() { return true; }

#else

template <bool Backward>
Transforms transforms_of(int /*size*/) {
  return {};
}

bool is_compiled() { return false; }

#endif

Transforms going_forward(int size) { return transforms_of<false>(size); }
Transforms going_backward(int size) { return transforms_of<true>(size); }

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(is_compiled);
HWY_EXPORT(going_forward);
HWY_EXPORT(going_backward);

bool has_winograd() { return HWY_DYNAMIC_DISPATCH(is_compiled)(); }
Transforms forward_transforms(int size) { return HWY_DYNAMIC_DISPATCH(going_forward)(size); }
Transforms backward_transforms(int size) { return HWY_DYNAMIC_DISPATCH(going_backward)(size); }

}  // namespace qflint::kernels::simd
#endif
