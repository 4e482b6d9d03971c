// A software model of the AMX instructions that amx.cpp uses, after the descriptions in Intel's
// manual. It lets that code be tested on any processor.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "core/require.h"

namespace qflint::kernels::simd {

/// The 64 bytes that LDTILECFG reads.
struct alignas(64) TileConfig {
  std::uint8_t palette = 1;
  std::uint8_t start_row = 0;
  std::array<std::uint8_t, 14> reserved = {};
  std::array<std::uint16_t, 16> row_bytes = {};
  std::array<std::uint8_t, 16> rows = {};
};
static_assert(sizeof(TileConfig) == 64);

/// Models only full tiles of 16 rows of 64 bytes, and fails on any other configuration.
class AmxModel {
 public:
  explicit AmxModel(const TileConfig& config) {
    bool whole = config.palette == 1 && config.start_row == 0;
    for (std::size_t i = 0; i < config.rows.size(); ++i) {
      const int rows = i < tiles_.size() ? side : 0;
      whole = whole && config.rows[i] == rows && config.row_bytes[i] == 4 * rows;
    }
    if (!whole) fail("the model of AMX has only whole tiles");
  }

  /// TILEZERO
  template <int Tile>
  void zero() {
    tiles_[Tile] = {};
  }

  /// TILELOADD
  template <int Tile>
  void load(const std::byte* from, std::ptrdiff_t stride) {
    for (int row = 0; row < side; ++row) std::memcpy(&tiles_[Tile][row], from + row * stride, 64);
  }

  /// TILESTORED
  template <int Tile>
  void store(void* to, std::ptrdiff_t stride) const {
    for (int row = 0; row < side; ++row)
      std::memcpy(static_cast<std::byte*>(to) + row * stride, &tiles_[Tile][row], 64);
  }

  /// TDPBF16PS for sums that are floats, and otherwise TDPBUSD.
  template <class Sum, int C, int A, int B>
  void multiply_add() {
    static_assert(C != A && C != B && A != B);
    for (int row = 0; row < side; ++row) add_row<Sum>(tiles_[C][row], tiles_[A][row], tiles_[B]);
  }

 private:
  static constexpr int side = 16;
  using Row = std::array<std::uint32_t, side>;
  using Tile = std::array<Row, side>;

  /// The low and the high halves of the words have a sum each, and the two are added last.
  template <class Sum>
  [[gnu::noinline]] static void add_row(Row& c, const Row& a, const Tile& b) {
    const auto as_float = [](std::uint32_t bits) { return std::bit_cast<float>(bits); };
    std::array<Sum, side> low = {};
    std::array<Sum, side> high = {};
    for (int k = 0; k < side; ++k) {
      for (int n = 0; n < side; ++n) {
        if constexpr (std::is_same_v<Sum, float>) {
          low[n] += as_float(a[k] << 16) * as_float(b[k][n] << 16);
          high[n] += as_float(a[k] >> 16 << 16) * as_float(b[k][n] >> 16 << 16);
        } else {
          for (int bit = 0; bit < 32; bit += 8) {
            low[n] +=
                static_cast<std::uint8_t>(a[k] >> bit) * static_cast<std::int8_t>(b[k][n] >> bit);
          }
        }
      }
    }
    for (int n = 0; n < side; ++n)
      c[n] = std::bit_cast<std::uint32_t>(std::bit_cast<Sum>(c[n]) + (low[n] + high[n]));
  }

  std::array<Tile, 8> tiles_ = {};
};

}  // namespace qflint::kernels::simd
