// Operands are rounded and paired as they are packed, so no bf16 copy of the weights is kept.
#include "kernels/simd/bf16.h"

#include <algorithm>
#include <cstdlib>
#include <memory>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/bf16.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/spin-inl.h"
#include "kernels/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

// MSVC has no inline assembly.
#if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && !HWY_COMPILER_MSVC) || \
    (HWY_ARCH_ARM_A64 && HWY_OS_LINUX && HWY_TARGET == HWY_NEON)

#if HWY_TARGET == HWY_AVX2
/// What VDPBF16PS does, spelt out. It is slower than fp32, so it only serves to try bf16 on a
/// processor that lacks it.
bool has_instruction() { return std::getenv("QFLINT_EMULATE_BF16") != nullptr; }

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
// These two are in assembly, since the compiler's target is the plain instruction set.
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

/// Adding half of the last place that is kept rounds to the nearest.
HWY_INLINE Vector pair(Vector first, Vector second) {
  const hn::RebindToUnsigned<Floats> words;
  const auto half = hn::Set(words, 0x8000);
  const auto low = hn::ShiftRight<16>(hn::BitCast(words, first) + half);
  const auto high = hn::BitCast(words, second) + half;
  return hn::BitCast(floats, hn::OrAnd(low, high, hn::Set(words, 0xFFFF'0000)));
}

/// pairs[i] = (first[i], second[i]) for i < count, with zeros after the `seconds` that there are.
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

/// Pair j is of the depths j * step and j * step + gap. Only the first `whole` have both.
struct Pairing {
  int step;
  int gap;
  int count;
  int whole;
};

/// Partners must be the same distance apart in A. In a picture that is true of neighbouring taps if
/// they come in even runs, and of pixels that are some whole rows or pictures apart.
Pairing pairing_for(const Product& p) {
  const auto is_even = [&](Pairing pairing) {
    const Axis& at = p.a_depth;
    for (int k = 0; k < pairing.whole * pairing.step; k += pairing.step) {
      if (at[k + pairing.gap] - at[k] != at[pairing.gap] - at[0]) return false;
    }
    return true;
  };
  int half = (p.depth + 1) / 2;
  if (p.a_depth.table == nullptr) return {1, half, half, p.depth - half};
  if (const Pairing neighbours = {2, 1, half, p.depth / 2}; is_even(neighbours) && !p.b_transposed)
    return neighbours;
  while (!is_even({1, half, half, p.depth - half})) ++half;
  return {1, half, half, p.depth - half};
}

/// The pairs from `first` on, `count` of them.
struct Slice {
  Pairing pairing;
  int first;
  int count;

  [[nodiscard]] std::ptrdiff_t depth(int j) const { return (first + j) * pairing.step; }
  [[nodiscard]] bool has_partner(int j) const { return first + j < pairing.whole; }
  [[nodiscard]] int partners() const { return std::clamp(pairing.whole - first, 0, count); }
};

/// Lays a slice of B out in panels of [pairs][panel_width].
void pack_b(const Product& p, Slice slice, float* packed, float* spare) {
  const std::ptrdiff_t panel_size = std::ptrdiff_t{slice.count} * panel_width;
  if (p.b_transposed) {
    const std::ptrdiff_t stride = slice.count + lanes;
    for (int column = 0; column < p.columns; column += lanes) {
      const int count = std::min<int>(lanes, p.columns - column);
      for (int i = 0; i < count; ++i) {
        const float* b = p.b + (column + i) * p.b_stride + slice.first;
        pair_run(b, b + slice.pairing.gap, slice.count, slice.partners(), spare + i * stride);
      }
      transpose(spare, stride, count, slice.count,
                packed + column / panel_width * panel_size + column % panel_width, panel_width);
    }
    return;
  }
  const int columns = p.columns;
  const std::ptrdiff_t gap = slice.pairing.gap * p.b_stride;
  for (int j = 0; j < slice.count; ++j) {
    const float* b = p.b + slice.depth(j) * p.b_stride;
    float* to = packed + j * panel_width;
    for (int column = 0; column < columns; column += panel_width, to += panel_size) {
      const int count = std::min(panel_width, columns - column);
      pair_run(b + column, b + column + gap, count, slice.has_partner(j) ? count : 0, to);
    }
  }
}

/// Pairs a slice of an A whose rows or columns are contiguous, and points the product at the copy.
void pack_a(Product& p, Slice slice, float* packed) {
  const std::ptrdiff_t gap = slice.pairing.gap * p.a_depth.stride;
  const float* a = p.a + slice.first * p.a_depth.stride;
  p.a = packed;
  if (p.a_depth.stride == 1) {
    const std::ptrdiff_t stride = round_up(slice.count, lanes);
    for (int row = 0; row < p.rows; ++row, a += p.a_rows.stride)
      pair_run(a, a + gap, slice.count, slice.partners(), packed + row * stride);
    p.a_rows = {stride};
  } else {
    for (int j = 0; j < slice.count; ++j, a += p.a_depth.stride)
      pair_run(a, a + gap, p.rows, slice.has_partner(j) ? p.rows : 0, packed + j * bf16_rows);
    p.a_depth = {bf16_rows};
  }
}

/// Gives every value of some pictures its partner, so that their tables hold for the copy too.
void pair_pictures(const Product& p, Pairing pairing, float* paired) {
  const std::int32_t* depths = p.a_depth.table;
  const std::ptrdiff_t last_row = *std::max_element(p.a_rows.table, p.a_rows.table + p.rows);
  const std::ptrdiff_t size = last_row + *std::max_element(depths, depths + p.depth) + 1;
  const std::ptrdiff_t firsts =
      pairing.step == 1 ? last_row + *std::max_element(depths, depths + pairing.count) + 1 : size;
  const std::ptrdiff_t distance = pairing.whole > 0 ? depths[pairing.gap] - depths[0] : 0;
  pair_run(p.a, p.a + distance, firsts, size - distance, paired);
}

void multiply_rounded(const Product& p, float* scratch) {
  float* const panels = scratch;
  float* const spare = panels + packed_floats;
  float* const paired_a = spare + bf16_spare_floats;
  const bool pictures = p.a_depth.table != nullptr;
  const Pairing pairing = pairing_for(p);
  if (pictures) pair_pictures(p, pairing, paired_a);

  Lookahead ahead;
  for_each_block(pairing.count, p.columns, bf16_pairs, [&](Block block, Block next) HWY_ATTR {
    const Slice slice = {pairing, block.k, block.depth};
    Product part = part_of(p, 0, p.rows, block.column, block.columns);
    pack_b(part, slice, panels, spare);
    continue_sums(part, block.k > 0, block.k + block.depth < pairing.count);
    part.depth = block.depth;
    if (pictures) {
      std::int32_t depths[bf16_pairs];
      for (int j = 0; j < slice.count; ++j) depths[j] = p.a_depth.table[slice.depth(j)];
      part.a = paired_a;
      part.a_depth.table = depths;
      return sweep_panels<Pairs>(part, panels);
    }
    if (Lookahead::suits(p)) part.ahead = &ahead;
    for (int half = 0; half < 2 && next.columns > 0; ++half)
      ahead.expect_b(p, next.k + half * pairing.whole, next.depth, next.column, next.columns, half);
    for (int row = 0; row < p.rows; row += bf16_rows) {
      Product rows = part_of(part, row, std::min(bf16_rows, p.rows - row), 0, part.columns);
      pack_a(rows, slice, paired_a);
      sweep_panels<Pairs>(rows, panels);
    }
  });
}

double spin_pairs(volatile float& opaque) { return 2 * spin<Pairs>(opaque); }

#else

double spin_pairs(volatile float& opaque) { return spin<Singles>(opaque); }
bool has_instruction() { return false; }
void multiply_rounded(const Product& p, float* scratch) { multiply(p, scratch); }

#endif

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(has_instruction);
HWY_EXPORT(multiply_rounded);
HWY_EXPORT(spin_pairs);

double Bf16Products::spin(volatile float& opaque) {
  return HWY_DYNAMIC_DISPATCH(spin_pairs)(opaque);
}

bool Bf16Products::supported() { return HWY_DYNAMIC_DISPATCH(has_instruction)(); }

void Bf16Products::reserve(std::size_t picture_floats) {
  // The last term allows for aligning the start, and for a whole vector at the end.
  const std::size_t floats = packed_floats + bf16_spare_floats +
                             std::max<std::size_t>(picture_floats, bf16_rows * bf16_pairs) + 32;
  for (std::vector<float>& scratch : scratch_) scratch.resize(std::max(scratch.size(), floats));
}

void Bf16Products::multiply(const Product& product, int thread) {
  void* start = scratch_[thread].data();
  std::size_t room = 64;
  auto* const scratch = static_cast<float*>(std::align(64, sizeof(float), start, room));
  // Pairing a short depth costs more than it saves. Threads never split the depth, so this choice
  // does not depend on their number.
  if (product.depth < 16) return simd::multiply(product, scratch);
  HWY_DYNAMIC_DISPATCH(multiply_rounded)(product, scratch);
}

}  // namespace qflint::kernels::simd
#endif
