// Small things that the tuned kernels share. Highway includes this once per instruction set.
#if defined(QFLINT_SIMD_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QFLINT_SIMD_VECTORS_INL_H
#undef QFLINT_SIMD_VECTORS_INL_H
#else
#define QFLINT_SIMD_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/math/activation.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
constexpr Floats floats;
constexpr std::ptrdiff_t lanes = hn::MaxLanes(floats);
constexpr bool is_x86_vector = HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4;
constexpr int registers = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;

HWY_INLINE Vector zero() { return hn::Zero(floats); }
HWY_INLINE Vector broadcast(float value) { return hn::Set(floats, value); }
HWY_INLINE Vector load(const float* source) { return hn::LoadU(floats, source); }
HWY_INLINE void store(Vector values, float* destination) {
  hn::StoreU(values, floats, destination);
}
HWY_INLINE float sum_of(Vector values) { return hn::GetLane(hn::SumOfLanes(floats, values)); }

/// AVX2's masked moves are slow on AMD's cores, so before AVX-512 a part of a vector goes through
/// the stack. That is too long to inline everywhere.
HWY_MAYBE_UNUSED HWY_NOINLINE static Vector load_ragged(const float* source, std::ptrdiff_t count) {
  HWY_ALIGN float part[lanes] = {};
  for (int i = 0; i < lanes - 1; ++i) {
    if (i < count) part[i] = source[i];
  }
  return load(part);
}

HWY_MAYBE_UNUSED HWY_NOINLINE static void store_ragged(Vector values, float* destination,
                                                       std::ptrdiff_t count) {
  HWY_ALIGN float part[lanes];
  store(values, part);
  for (int i = 0; i < lanes - 1; ++i) {
    if (i < count) destination[i] = part[i];
  }
}

/// `load_first` and `store_first` touch no more than `count` floats. `count` is at least 1, and may
/// be more than a vector holds.
HWY_INLINE Vector load_first(const float* source, std::ptrdiff_t count) {
  if (lanes == 1 || HWY_LIKELY(count >= lanes)) return load(source);
  if constexpr (HWY_TARGET <= HWY_AVX3)
    return hn::MaskedLoad(hn::FirstN(floats, count), floats, source);
  return load_ragged(source, count);
}

HWY_INLINE void store_first(Vector values, float* destination, std::ptrdiff_t count) {
  if (lanes == 1 || HWY_LIKELY(count >= lanes)) return store(values, destination);
  if constexpr (HWY_TARGET <= HWY_AVX3)
    return hn::BlendedStore(values, hn::FirstN(floats, count), floats, destination);
  store_ragged(values, destination, count);
}

/// Loads a whole vector if one fits before `end`. It is for callers that discard the lanes past a
/// row's end.
HWY_INLINE Vector load_before(const float* source, const float* end) {
  return load_first(source, end - source);
}

/// Like `load_before`, for the rows of a matrix. It reads past a row's end only if the rows are
/// contiguous, since another thread may be writing what lies between them.
class RowEnds {
 public:
  HWY_INLINE RowEnds(const float* data, std::ptrdiff_t rows, int columns, std::ptrdiff_t stride)
      : end_(stride == columns ? data + rows * stride : nullptr) {}

  /// `left` is the number of floats from `source` to the row's end.
  HWY_INLINE Vector load(const float* source, std::ptrdiff_t left) const {
    return load_first(source, end_ != nullptr ? end_ - source : left);
  }

 private:
  const float* end_;
};

/// A mask with a bit set for each non-zero value of x[first] to x[end - 1], up to 64 of them.
HWY_INLINE std::uint64_t nonzeros(const float* x, int first, int end) {
  std::uint64_t bits = 0;
  for (int i = first; i < std::min(first + 64, end); i += lanes) {
    std::uint64_t zeros = 0;
    hn::StoreMaskBits(floats, hn::Eq(load_first(x + i, end - i), zero()),
                      reinterpret_cast<std::uint8_t*>(&zeros));
    bits |= (zeros ^ ((1 << lanes) - 1)) << (i - first);
  }
  return bits;
}

/// These clamps propagate a NaN in z: x86's minimum and maximum return their second operand if
/// either is a NaN.
HWY_INLINE Vector at_least(Vector z, Vector floor) {
  if constexpr (is_x86_vector) return hn::Max(floor, z);
  return hn::IfThenElse(hn::Lt(z, floor), floor, z);
}
HWY_INLINE Vector at_most(Vector z, Vector ceiling) {
  if constexpr (is_x86_vector) return hn::Min(ceiling, z);
  return hn::IfThenElse(hn::Gt(z, ceiling), ceiling, z);
}
HWY_INLINE Vector relu(Vector z) { return at_least(z, zero()); }

/// The floor with which `at_least` is a ReLU, or else changes nothing.
HWY_INLINE Vector floor_of(bool is_relu) { return broadcast(is_relu ? 0 : -INFINITY); }

/// The sums of neighbouring lanes: a's in the lower half, and b's in the upper.
HWY_INLINE Vector fold(Vector a, Vector b) {
#if HWY_TARGET == HWY_SCALAR
  return a + b;
#else
  return hn::ConcatEven(floats, b, a) + hn::ConcatOdd(floats, b, a);
#endif
}

/// exp x = 2^n exp r, where x = n ln 2 + r. With |r| <= 0.35, Taylor's series is within 1e-8 after
/// 7 terms. x must be from -87 to 87.
class Exponential {
 public:
  HWY_INLINE explicit Exponential(Vector x) {
    const hn::RebindToSigned<Floats> integers;
    const auto exponent = hn::NearestInt(x * broadcast(1.44269504F));
    const Vector n = hn::ConvertTo(floats, exponent);
    // ln 2 in two parts, the first short enough that its product with n is exact.
    const Vector r =
        hn::MulAdd(n, broadcast(2.12194440e-4F), hn::MulAdd(n, broadcast(-0.693359375F), x));
    Vector series = broadcast(1.0F / 5040);
    for (const float term : {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 1.0F / 2, 1.0F}) {
      series = hn::MulAdd(series, r, broadcast(term));
    }
    power_ = hn::BitCast(floats, hn::ShiftLeft<23>(exponent + hn::Set(integers, 127)));
    rest_ = series * r;
  }

  [[nodiscard]] HWY_INLINE Vector value() const { return hn::MulAdd(power_, rest_, power_); }
  [[nodiscard]] HWY_INLINE Vector minus_one() const {
    return hn::MulAdd(power_, rest_, power_ - broadcast(1));
  }

 private:
  Vector power_;  ///< 2^n
  Vector rest_;   ///< exp r - 1
};

/// tanh z = z P(z^2) / Q(z^2), a minimax fit up to 9. It is good to 3 ulps, in half the
/// instructions that an exponential would take. Both clamps propagate a NaN.
HWY_INLINE Vector hyperbolic_tangent(Vector z) {
  const Vector x = at_most(hn::Abs(z), broadcast(9));
  const Vector square = x * x;
  Vector p = broadcast(1.34198279e-8F);
  Vector q = broadcast(7.80473215e-7F);
  for (const float term : {2.06612676e-5F, 3.49899638e-3F, 0.133839801F, 1.0F}) {
    p = hn::MulAdd(p, square, broadcast(term));
  }
  for (const float term : {3.29103874e-4F, 2.58902069e-2F, 0.46717301F, 1.0F}) {
    q = hn::MulAdd(q, square, broadcast(term));
  }
  return hn::CopySignToAbs(at_most(x * p / q, broadcast(1)), z);
}

/// As in math/activation.h.
HWY_INLINE Vector activate(Activation f, Vector z) {
  if (f == Activation::relu) return relu(z);
  if (f == Activation::identity) return z;
  if (f == Activation::tanh) return hyperbolic_tangent(z);
  const auto negative = hn::Lt(z, zero());
  if (f == Activation::leaky_relu) return hn::IfThenElse(negative, z * broadcast(leaky_slope), z);
  const Vector x = hn::Max(hn::Neg(hn::Abs(z)), broadcast(-20));
  return hn::IfThenElse(negative, Exponential(x).minus_one(), z);
}

/// `activate` in less machine code, for a kernel that seldom has a costly activation or has few
/// values.
HWY_NOINLINE inline Vector activate_by_call(Activation f, Vector z) { return activate(f, z); }
HWY_INLINE Vector activate_compactly(Activation f, Vector z) {
  return f == Activation::relu ? relu(z) : f == Activation::identity ? z : activate_by_call(f, z);
}

HWY_INLINE Vector back_through(Activation f, Vector y, Vector gradient) {
  if (f == Activation::relu) return hn::IfThenElseZero(hn::Gt(y, zero()), gradient);
  if (f == Activation::identity) return gradient;
  if (f == Activation::tanh) return gradient * hn::NegMulAdd(y, y, broadcast(1));
  const Vector slope = f == Activation::elu ? y + broadcast(1) : broadcast(leaky_slope);
  return hn::IfThenElse(hn::Gt(y, zero()), gradient, gradient * slope);
}

/// Whether f needs so few registers that a kernel can apply it while they hold a tile of sums.
constexpr bool is_cheap(Activation f) { return f == Activation::identity || f == Activation::relu; }

#if HWY_TARGET != HWY_SCALAR
/// Loads a vector of `Rows` floats: four floats from each of rows 0, 4, 8 and so on.
template <int Rows>
HWY_INLINE auto load_quarters(const float* from, std::ptrdiff_t stride) {
  const hn::FixedTag<float, Rows> all;
  if constexpr (Rows == 4) {
    return hn::LoadU(all, from);
  } else {
    return hn::Combine(all, load_quarters<Rows / 2>(from + Rows / 2 * stride, stride),
                       load_quarters<Rows / 2>(from, stride));
  }
}

/// Transposes 4 columns of 4, 8 or 16 rows. Cheap shuffles stay within 128 bits, so the later rows
/// ride in the upper parts of a wider vector.
template <int Rows>
HWY_INLINE void transpose_block(const float* from, std::ptrdiff_t from_stride, float* to,
                                std::ptrdiff_t to_stride) {
  const hn::FixedTag<float, Rows> all;
  const hn::Repartition<std::uint64_t, decltype(all)> pairs;
  const auto row = [&](int r) HWY_ATTR {
    return load_quarters<Rows>(from + r * from_stride, from_stride);
  };
  const auto store_two = [&](auto ab, auto cd, float* first) HWY_ATTR {
    const auto x = hn::BitCast(pairs, ab);
    const auto y = hn::BitCast(pairs, cd);
    hn::StoreU(hn::BitCast(all, hn::InterleaveLower(pairs, x, y)), all, first);
    hn::StoreU(hn::BitCast(all, hn::InterleaveUpper(pairs, x, y)), all, first + to_stride);
  };
  const auto a = row(0);
  const auto b = row(1);
  const auto c = row(2);
  const auto d = row(3);
  store_two(hn::InterleaveLower(all, a, b), hn::InterleaveLower(all, c, d), to);
  store_two(hn::InterleaveUpper(all, a, b), hn::InterleaveUpper(all, c, d), to + 2 * to_stride);
}
#endif

/// destination[column][row] = source[row][column]
HWY_MAYBE_UNUSED static void transpose(const float* HWY_RESTRICT source,
                                       std::ptrdiff_t source_stride, int rows, int columns,
                                       float* HWY_RESTRICT destination,
                                       std::ptrdiff_t destination_stride) {
  int block_rows = 0;
  const int block_columns = columns / 4 * 4;
#if HWY_TARGET != HWY_SCALAR
  const auto take_rows = [&]<int Rows>(std::integral_constant<int, Rows>) HWY_ATTR {
    for (; block_rows + Rows <= rows; block_rows += Rows) {
      for (int column = 0; column < block_columns; column += 4) {
        transpose_block<Rows>(source + block_rows * source_stride + column, source_stride,
                              destination + column * destination_stride + block_rows,
                              destination_stride);
      }
    }
  };
  if constexpr (lanes > 4) take_rows(std::integral_constant<int, lanes>());
  take_rows(std::integral_constant<int, 4>());
#endif
  for (int row = block_columns == columns ? block_rows : 0; row < rows; ++row) {
    for (int column = row < block_rows ? block_columns : 0; column < columns; ++column) {
      destination[column * destination_stride + row] = source[row * source_stride + column];
    }
  }
}

}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
