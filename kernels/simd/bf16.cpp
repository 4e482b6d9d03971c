// Operands are rounded and paired as they are packed, so no bf16 copy of the weights is kept.
#include "kernels/simd/bf16.h"

#include <algorithm>
#include <memory>
#include <vector>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/bf16.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/pairs-inl.h"
#include "kernels/simd/spin-inl.h"
#include "kernels/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

// MSVC has no inline assembly.
#if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && !HWY_COMPILER_MSVC) || \
    (HWY_ARCH_ARM_A64 && HWY_OS_LINUX && HWY_TARGET == HWY_NEON)

#if HWY_TARGET == HWY_AVX2
/// An emulation of VDPBF16PS. It is slower than fp32, so it only serves to try bf16 on a processor
/// that lacks the instruction.
bool has_instruction() { return is_bf16_forced(); }

struct Pairs {
  static HWY_INLINE Vector multiply_add(Vector a, Vector b, Vector sums) {
    const hn::RebindToUnsigned<Floats> words;
    const auto first = [&](Vector x) HWY_ATTR {
      return hn::BitCast(floats, hn::ShiftLeft<16>(hn::BitCast(words, x)));
    };
    const auto second = [&](Vector x) HWY_ATTR {
      return hn::And(x, hn::BitCast(floats, hn::Set(words, 0xFFFF'0000)));
    };
    return hn::MulAdd(first(a), first(b), hn::MulAdd(second(a), second(b), sums));
  }
};
#elif HWY_ARCH_X86
// VDPBF16PS and BFDOT are in assembly, since the compiler targets the instruction set without bf16.
bool has_instruction() { return __builtin_cpu_supports("avx512bf16") != 0; }

struct Pairs {
  static HWY_INLINE Vector multiply_add(Vector a, Vector b, Vector sums) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
  }
};
#else
bool has_instruction() { return (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0; }

struct Pairs {
  static HWY_INLINE Vector multiply_add(Vector a, Vector b, Vector sums) {
    asm(".arch armv8.2-a+crypto+bf16\n bfdot %0.4s, %1.8h, %2.8h"
        : "+w"(sums.raw)
        : "w"(a.raw), "w"(b.raw));
    return sums;
  }
};
#endif

/// pairs[i] = (first[i], second[i]) for i < count, where second[i] reads as 0 for i >= `seconds`.
/// Whole vectors are written.
HWY_INLINE void pair_run(const float* first, const float* second, std::ptrdiff_t count,
                         std::ptrdiff_t seconds, float* pairs) {
  std::ptrdiff_t i = 0;
  for (; i + lanes <= std::min(count, seconds); i += lanes)
    store(pair(load(first + i), load(second + i)), pairs + i);
  for (; i < count; i += lanes) {
    const Vector partners = i < seconds ? load_first(second + i, seconds - i) : zero();
    store(pair(load_first(first + i, count - i), partners), pairs + i);
  }
}

/// Pair j holds the depths j * step and j * step + gap. Only the first `whole` pairs have a second
/// value.
struct Pairing {
  int step;
  int gap;
  int count;
  int whole;
};

/// The two values of every pair must be the same distance apart in A. In an image that is true of
/// neighbouring taps if they come in runs of even length, and of pixels that are a whole number of
/// rows or images apart.
Pairing pairing_for(const Matmul& m) {
  const auto is_even = [&](Pairing pairing) {
    const Axis& at = m.a_depth;
    for (int k = 0; k < pairing.whole * pairing.step; k += pairing.step) {
      if (at[k + pairing.gap] - at[k] != at[pairing.gap] - at[0]) return false;
    }
    return true;
  };
  int half = (m.depth + 1) / 2;
  if (m.a_depth.table == nullptr) return {1, half, half, m.depth - half};
  if (const Pairing neighbours = {2, 1, half, m.depth / 2}; is_even(neighbours) && !m.b_transposed)
    return neighbours;
  while (!is_even({1, half, half, m.depth - half})) ++half;
  return {1, half, half, m.depth - half};
}

/// `count` consecutive pairs, starting at `first`.
struct Slice {
  Pairing pairing;
  int first;
  int count;

  [[nodiscard]] std::ptrdiff_t depth(int j) const { return (first + j) * pairing.step; }
  [[nodiscard]] bool has_partner(int j) const { return first + j < pairing.whole; }
  [[nodiscard]] int partners() const { return std::clamp(pairing.whole - first, 0, count); }
};

/// Lays a slice of B out in panels of [pairs][panel_width].
void pack_b(const Matmul& m, Slice slice, float* packed, float* spare) {
  const std::ptrdiff_t panel_size = std::ptrdiff_t{slice.count} * panel_width;
  if (m.b_transposed) {
    const std::ptrdiff_t stride = slice.count + lanes;
    for (int column = 0; column < m.columns; column += lanes) {
      const int count = std::min<int>(lanes, m.columns - column);
      for (int i = 0; i < count; ++i) {
        const float* b = m.b + (column + i) * m.b_stride + slice.first;
        pair_run(b, b + slice.pairing.gap, slice.count, slice.partners(), spare + i * stride);
      }
      transpose(spare, stride, count, slice.count,
                packed + column / panel_width * panel_size + column % panel_width, panel_width);
    }
    return;
  }
  const int columns = m.columns;
  const std::ptrdiff_t gap = slice.pairing.gap * m.b_stride;
  for (int j = 0; j < slice.count; ++j) {
    const float* b = m.b + slice.depth(j) * m.b_stride;
    float* to = packed + j * panel_width;
    for (int column = 0; column < columns; column += panel_width, to += panel_size) {
      const int count = std::min(panel_width, columns - column);
      pair_run(b + column, b + column + gap, count, slice.has_partner(j) ? count : 0, to);
    }
  }
}

/// Pairs a slice of an A whose rows or columns are contiguous, and points the matmul at the copy.
void pack_a(Matmul& m, Slice slice, float* packed) {
  const std::ptrdiff_t gap = slice.pairing.gap * m.a_depth.stride;
  const float* a = m.a + slice.first * m.a_depth.stride;
  m.a = packed;
  if (m.a_depth.stride == 1) {
    const std::ptrdiff_t stride = round_up(slice.count, lanes);
    for (int row = 0; row < m.rows; ++row, a += m.a_rows.stride)
      pair_run(a, a + gap, slice.count, slice.partners(), packed + row * stride);
    m.a_rows = {stride};
  } else {
    for (int j = 0; j < slice.count; ++j, a += m.a_depth.stride)
      pair_run(a, a + gap, m.rows, slice.has_partner(j) ? m.rows : 0, packed + j * bf16_rows);
    m.a_depth = {bf16_rows};
  }
}

/// Copies a group of images with each value paired with its partner. The copy has the same layout,
/// so the same offset tables apply to it. The first step of the depth must have the lowest offset,
/// as the first tap or pixel does.
void pair_images(const Matmul& m, Pairing pairing, float* paired) {
  const std::int32_t* depths = m.a_depth.table;
  const std::ptrdiff_t last_row = *std::max_element(m.a_rows.table, m.a_rows.table + m.rows);
  const std::ptrdiff_t size = last_row + *std::max_element(depths, depths + m.depth) + 1;
  const std::ptrdiff_t firsts =
      pairing.step == 1 ? last_row + *std::max_element(depths, depths + pairing.count) + 1 : size;
  const std::ptrdiff_t distance = pairing.whole > 0 ? depths[pairing.gap] - depths[0] : 0;
  pair_run(m.a, m.a + distance, firsts, size - distance, paired);
}

/// Without offset tables, each slice of the depth pairs its first half with its second. That sets
/// the order of summation, so the size of a slice depends on the depth alone.
int slice_depth(int depth) { return round_up(divide_up(depth, divide_up(depth, 256)), 2); }

Slice all_pairs(const Matmul& m) {
  const Pairing pairing = pairing_for(m);
  return {pairing, 0, pairing.count};
}

/// Multiplies one slice of the depth, whose B is already packed.
void multiply_pairs(const Matmul& m, const float* panels, float* paired_a) {
  const Slice slice = all_pairs(m);
  const auto rows_from = [&](int row) {
    return part_of(m, row, std::min(bf16_rows, m.rows - row), 0, m.columns);
  };
  for (int row = 0; row < m.rows; row += bf16_rows) {
    Matmul rows = rows_from(row);
    pack_a(rows, slice, paired_a);
    if (m.ahead != nullptr && row + bf16_rows < m.rows)
      m.ahead->expect_a(rows_from(row + bf16_rows));
    rows.depth = slice.count;
    sweep_panels<Pairs>(rows, panels);
  }
}

void multiply_images(const Matmul& m, float* panels, float* spare) {
  float* const paired_a = spare + bf16_spare_floats;
  const Pairing pairing = pairing_for(m);
  pair_images(m, pairing, paired_a);
  for_each_block(pairing.count, m.columns, bf16_pairs, [&](Block block, Block /*next*/) HWY_ATTR {
    const Slice slice = {pairing, block.k, block.depth};
    Matmul part = part_of(m, 0, m.rows, block.column, block.columns);
    pack_b(part, slice, panels, spare);
    part.continue_sums(block.k > 0, block.k + block.depth < pairing.count);
    std::int32_t depths[bf16_pairs];
    for (int j = 0; j < slice.count; ++j) depths[j] = m.a_depth.table[slice.depth(j)];
    part.depth = block.depth;
    part.a = paired_a;
    part.a_depth.table = depths;
    sweep_panels<Pairs>(part, panels);
  });
}

void multiply_rounded(const Matmul& m, float* panels, float* spare) {
  if (m.a_depth.table != nullptr) return multiply_images(m, panels, spare);
  constexpr int width = 256;
  const int step = slice_depth(m.depth);
  Lookahead ahead(/*a_is_packed=*/true);
  for (int column = 0; column < m.columns; column += width) {
    const Matmul block = part_of(m, 0, m.rows, column, std::min(width, m.columns - column));
    for (int k = 0; k < m.depth; k += step) {
      Matmul part = slice_of(block, k, std::min(step, m.depth - k));
      pack_b(part, all_pairs(part), panels, spare);
      if (Lookahead::suits(m)) part.ahead = &ahead;
      const int next_k = k + step < m.depth ? k + step : 0;
      const int next_column = next_k > 0 ? column : column + width;
      if (next_column < m.columns) {
        ahead.expect_b(m, next_k, std::min(step, m.depth - next_k), next_column,
                       std::min(width, m.columns - next_column));
      }
      multiply_pairs(part, panels, spare + bf16_spare_floats);
    }
  }
}

/// Calls visit(slice, the offset of its panels in the packed B) for each slice of the depth.
template <class Visit>
HWY_INLINE void for_each_slice(const Matmul& m, const Visit& visit) {
  const int step = slice_depth(m.depth);
  for (int k = 0; k < m.depth; k += step) {
    visit(slice_of(m, k, std::min(step, m.depth - k)),
          std::ptrdiff_t{k} / 2 * round_up(m.columns, panel_width));
  }
}

void pack_all_pairs(const Matmul& m, float* panels, float* spare) {
  for_each_slice(m, [&](const Matmul& part, std::ptrdiff_t at)
                        HWY_ATTR { pack_b(part, all_pairs(part), panels + at, spare); });
}

void multiply_packed_pairs(const Matmul& m, const float* panels, float* spare) {
  for_each_slice(m, [&](const Matmul& part, std::ptrdiff_t at)
                        HWY_ATTR { multiply_pairs(part, panels + at, spare + bf16_spare_floats); });
}

double spin_pairs(volatile float& opaque) { return 2 * spin<Pairs>(opaque); }

#else

double spin_pairs(volatile float& opaque) { return spin<Singles>(opaque); }
bool has_instruction() { return false; }
void multiply_rounded(const Matmul& m, float* panels, float* /*spare*/) { multiply(m, panels); }
void pack_all_pairs(const Matmul& m, float* panels, float* /*spare*/) { pack_panels(m, panels); }
void multiply_packed_pairs(const Matmul& m, const float* panels, float* /*spare*/) {
  multiply_panels(m, panels);
}

#endif

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {
namespace {

HWY_EXPORT(has_instruction);
HWY_EXPORT(multiply_rounded);
HWY_EXPORT(pack_all_pairs);
HWY_EXPORT(multiply_packed_pairs);
HWY_EXPORT(spin_pairs);

class VectorBf16 final : public RoundedMatmul {
 public:
  VectorBf16() { reserve(0); }

  void reserve(std::size_t image_floats) override {
    // The last term allows for aligning the start, and for a whole vector at the end.
    const std::size_t floats =
        bf16_spare_floats + std::max(image_floats, std::size_t{bf16_rows} * bf16_pairs) + 32;
    spare_.resize(std::max(spare_.size(), floats));
  }

  void multiply(const Matmul& matmul, float* packed) override {
    HWY_DYNAMIC_DISPATCH(multiply_rounded)(matmul, packed, spare());
  }
  void pack_panels(const Matmul& matmul, float* panels) override {
    HWY_DYNAMIC_DISPATCH(pack_all_pairs)(matmul, panels, spare());
  }
  void multiply_panels(const Matmul& matmul, const float* panels) override {
    HWY_DYNAMIC_DISPATCH(multiply_packed_pairs)(matmul, panels, spare());
  }

  double spin() override {
    volatile float half = 0.5F;
    return HWY_DYNAMIC_DISPATCH(spin_pairs)(half);
  }

 private:
  /// The terms are the multiply-adds, which are halved, then pairing A, pairing B and finishing C.
  [[nodiscard]] double estimate(const Matmul& m) const override {
    return 0.55 + 5.0 / m.columns + 4.0 / m.rows + 5.0 / m.depth;
  }

  float* spare() {
    void* start = spare_.data();
    std::size_t room = 64;
    return static_cast<float*>(std::align(64, sizeof(float), start, room));
  }

  std::vector<float> spare_;
};

}  // namespace

bool has_vector_bf16() { return HWY_DYNAMIC_DISPATCH(has_instruction)(); }

std::unique_ptr<RoundedMatmul> make_vector_bf16() { return std::make_unique<VectorBf16>(); }

}  // namespace qflint::kernels::simd
#endif
