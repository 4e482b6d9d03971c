// Both operands are rounded and packed into whole tiles, with zeros past their edges. A tile covers
// 32 steps of the depth, and its word j pairs steps j and j + 16. Then the loops are those of
// matmul.cpp: a block of B stays in the second-level cache, and 32 rows of A in the first.
#include "kernels/simd/amx_matmul.h"

#include <algorithm>

#include "kernels/math/round.h"
#include "kernels/simd/amx.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/amx_matmul.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/pairs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

constexpr int tile_depth = 2 * amx_side;
constexpr std::ptrdiff_t tile_words = std::ptrdiff_t{amx_side} * amx_side;
/// Sums are rounded once more at the end of each slice, so its depth never varies.
constexpr int slice_depth = 256;
constexpr int block_columns = 2 * packed_floats / slice_depth;

/// A or B: x(i, k) = data[lines[i] + steps[k]], where i is a row of A or a column of B.
struct Operand {
  const float* data;
  Axis lines, steps;
  int count, depth;
};

Operand a_of(const Matmul& m) { return {m.a, m.a_rows, m.a_depth, m.rows, m.depth}; }
Operand b_of(const Matmul& m) {
  return {m.b,
          {m.b_transposed ? m.b_stride : 1},
          {m.b_transposed ? 1 : m.b_stride},
          m.columns,
          m.depth};
}

/// Up to one vector of consecutive indices along an axis. Those from `end` on read as zeros.
class Places {
 public:
  HWY_INLINE Places(Axis axis, int first, int end)
      : axis_(axis),
        first_(first),
        count_(std::clamp<int>(end - first, 0, lanes)),
        is_run_(count_ > 0 && axis.run_length(first, count_) == count_),
        start_(is_run_ ? axis[first] : 0) {}

  HWY_INLINE Vector read(const float* data) const {
    if (HWY_LIKELY(is_run_)) return load_first(data + start_, count_);
    if (count_ == 0) return zero();
    HWY_ALIGN float values[lanes] = {};
    for (int i = 0; i < count_; ++i) values[i] = data[axis_[first_ + i]];
    return load(values);
  }

 private:
  Axis axis_;
  int first_;
  int count_;
  bool is_run_;
  std::ptrdiff_t start_;
};

/// Packs tile[i][j], which is A's layout, from an operand that is contiguous along the depth.
void pack_by_line(const Operand x, int line, int k, float* tile) {
  const int count = std::clamp(x.count - line, 0, amx_side);
  for (int j = 0; j < amx_side; j += lanes) {
    const Places first(x.steps, k + j, x.depth);
    const Places second(x.steps, k + j + amx_side, x.depth);
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      const float* data = x.data + x.lines[line + static_cast<int>(i)];
      store(pair(first.read(data), second.read(data)), tile + i * amx_side + j);
    }
    for (std::ptrdiff_t i = count; i < amx_side; ++i) store(zero(), tile + i * amx_side + j);
  }
}

/// Packs tile[j][i], which is B's layout, from an operand that is contiguous across its lines.
void pack_by_step(const Operand x, int line, int k, float* tile) {
  for (int i = 0; i < amx_side; i += lanes) {
    const Places lines(x.lines, line + i, x.count);
    const auto read = [&](int step) HWY_ATTR {
      return step < x.depth ? lines.read(x.data + x.steps[step]) : zero();
    };
    for (int j = 0; j < amx_side; ++j)
      store(pair(read(k + j), read(k + j + amx_side)), tile + std::ptrdiff_t{j} * amx_side + i);
  }
}

/// Packs `count` lines, starting at `first`, as [group of 16 lines][group of 32 steps][tile]. The
/// groups of lines are padded to an even number.
void pack_tiles(const Operand& x, bool is_a, int first, int count, float* tiles) {
  const int probe = std::min(x.depth, amx_side);
  const bool by_line = x.steps.run_length(0, probe) == probe;
  const auto pack_tile = by_line ? pack_by_line : pack_by_step;
  for (int line = first; line < first + round_up(count, amx_block); line += amx_side) {
    for (int k = 0; k < x.depth; k += tile_depth, tiles += tile_words) {
      HWY_ALIGN float turned[tile_words];
      pack_tile(x, line, k, by_line == is_a ? tiles : turned);
      if (by_line != is_a) transpose(turned, amx_side, amx_side, amx_side, tiles, amx_side);
    }
  }
}

/// Finishes a block of sums as matmul.h describes, and stores it in C at (`row`, `column`).
void finish_block(const Matmul m, const float* sums, int row, int column) {
  const int rows = std::min(amx_block, m.rows - row);
  const int columns = std::min(amx_block, m.columns - column);
  for (int r = 0; r < rows; ++r, sums += amx_block) {
    float* c = m.c + m.c_rows[row + r] + column;
    const float* start = m.start == Matmul::Start::bias ? m.bias + column : c;
    for (int i = 0; i < columns; i += lanes) {
      Vector sum = load(sums + i);
      if (m.start != Matmul::Start::zero) sum += load_first(start + i, columns - i);
      if (m.y != nullptr) {
        const float* y = m.y + (row + r) * m.y_stride + column;
        sum = back_through(m.activation, load_first(y + i, columns - i), sum);
      } else {
        sum = activate(m.activation, sum);
      }
      store_first(sum, c + i, columns - i);
    }
  }
}

/// Multiplies one slice of the depth, whose B is already packed.
void multiply_slice(const AmxTiles& tiles, const Matmul& m, const float* b) {
  const int steps = divide_up(m.depth, tile_depth);
  const std::ptrdiff_t line_words = steps * tile_words;
  alignas(64) float a[amx_block * slice_depth / 2];
  alignas(64) float sums[amx_block * amx_block];
  for (int row = 0; row < m.rows; row += amx_block) {
    pack_tiles(a_of(m), true, row, amx_block, a);
    for (int column = 0; column < m.columns; column += amx_block) {
      tiles.multiply({.data = a, .second = line_words},
                     {.data = b + column / amx_side * line_words, .second = line_words}, steps,
                     sums);
      finish_block(m, sums, row, column);
    }
  }
}

/// Calls visit(slice, the offset of its tiles in the packed B) for each slice of the depth.
template <class Visit>
HWY_INLINE void for_each_slice(const Matmul& m, const Visit& visit) {
  for (int k = 0; k < m.depth; k += slice_depth) {
    visit(slice_of(m, k, std::min(slice_depth, m.depth - k)),
          std::ptrdiff_t{k} / 2 * round_up(m.columns, amx_block));
  }
}

void multiply_on_tiles(Amx amx, const Matmul& m, float* packed) {
  const AmxTiles tiles(amx);
  for (int column = 0; column < m.columns; column += block_columns) {
    const Matmul block = part_of(m, 0, m.rows, column, std::min(block_columns, m.columns - column));
    for_each_slice(block, [&](const Matmul& slice, std::ptrdiff_t /*at*/) HWY_ATTR {
      pack_tiles(b_of(slice), false, 0, slice.columns, packed);
      multiply_slice(tiles, slice, packed);
    });
  }
}

void pack_all_tiles(const Matmul& m, float* panels) {
  for_each_slice(m, [&](const Matmul& slice, std::ptrdiff_t at) HWY_ATTR {
    pack_tiles(b_of(slice), false, 0, slice.columns, panels + at);
  });
}

void multiply_packed_tiles(Amx amx, const Matmul& m, const float* panels) {
  const AmxTiles tiles(amx);
  for_each_slice(m, [&](const Matmul& slice, std::ptrdiff_t at)
                        HWY_ATTR { multiply_slice(tiles, slice, panels + at); });
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {
namespace {

HWY_EXPORT(multiply_on_tiles);
HWY_EXPORT(pack_all_tiles);
HWY_EXPORT(multiply_packed_tiles);

class AmxMatmul final : public RoundedMatmul {
 public:
  explicit AmxMatmul(Amx amx) : amx_(amx) {}

  void multiply(const Matmul& matmul, float* packed) override {
    HWY_DYNAMIC_DISPATCH(multiply_on_tiles)(amx_, matmul, packed);
  }
  void pack_panels(const Matmul& matmul, float* panels) override {
    HWY_DYNAMIC_DISPATCH(pack_all_tiles)(matmul, panels);
  }
  void multiply_panels(const Matmul& matmul, const float* panels) override {
    HWY_DYNAMIC_DISPATCH(multiply_packed_tiles)(amx_, matmul, panels);
  }

  /// The same tiles are loaded at every step, from the first-level cache.
  double spin() override {
    constexpr int steps = 2000;
    alignas(64) float values[amx_block * amx_block] = {};
    const TileStrip strip = {
        .data = values, .second = std::ptrdiff_t{amx_side} * amx_side, .step = 0};
    AmxTiles(amx_).multiply(strip, strip, steps, values);
    return 2.0 * amx_block * amx_block * amx_block * steps;
  }

 private:
  /// AMX's peak is 14 times that of fp32, and the estimate assumes half of that. The other terms
  /// come from instruction counts, with the same margin: packing a value takes as long as 8
  /// multiply-adds, 24 if it must be transposed, or 100 if it is not read as part of a vector.
  [[nodiscard]] double estimate(const Matmul& m) const override {
    const auto has_runs = [](Axis axis, int size) {
      return size >= amx_side && axis.run_length(0, amx_side) == amx_side;
    };
    const double of_a = has_runs(m.a_depth, m.depth) ? 8 : has_runs(m.a_rows, m.rows) ? 24 : 100;
    const double of_b = m.b_transposed ? 24 : 8;
    const auto whole = [](int size) { return static_cast<double>(round_up(size, amx_block)); };
    const double padded = whole(m.rows) * whole(m.columns) * whole(m.depth);
    const double each =
        1.0 / 7 + of_a / std::min(m.columns, 256) + of_b / m.rows + 16.0 / std::min(m.depth, 256);
    return (padded * each + 20'000) / m.rows / m.columns / m.depth;
  }

  Amx amx_;
};

}  // namespace

std::unique_ptr<RoundedMatmul> make_amx_matmul(Amx amx) { return std::make_unique<AmxMatmul>(amx); }

}  // namespace qflint::kernels::simd
#endif
