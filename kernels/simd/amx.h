// The innermost loop on Intel's AMX. It has eight tile registers of 16 rows of 16 words, and one
// instruction adds the matmul of two of them to a third. A word of A or B holds two bf16 values or
// four bytes, all from consecutive steps of the depth.
//
// Four tiles hold 32 x 32 sums, and the other four two tiles each of A and B. So each tile that is
// loaded is used twice.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/processor.h"

namespace qflint::kernels::simd {

inline constexpr int amx_side = 16;
inline constexpr int amx_block = 2 * amx_side;

/// 32 rows of A or 32 columns of B, as two tiles for each 16 words of the depth. A row of a tile is
/// a row of A, or one word of the depth of B. The distances are in words.
struct TileStrip {
  const void* data;
  std::ptrdiff_t row = amx_side;
  std::ptrdiff_t second;                      ///< From a step's first tile to its second.
  std::ptrdiff_t step = amx_side * amx_side;  ///< To the next 16 words of the depth.
};

/// Keeps this thread's tile registers configured during its lifetime. Neither the constructor nor
/// the destructor makes a system call.
class AmxTiles {
 public:
  /// `amx` selects the hardware or the software model of amx_model.h.
  explicit AmxTiles(Amx amx);
  AmxTiles(const AmxTiles&) = delete;
  AmxTiles& operator=(const AmxTiles&) = delete;
  ~AmxTiles();

  /// sums[32][32] = A B, from pairs of bf16.
  void multiply(TileStrip a, TileStrip b, int steps, float* sums) const;
  /// sums[32][32] = A B, from groups of four bytes: unsigned in A, and signed in B.
  void multiply(TileStrip a, TileStrip b, int steps, std::int32_t* sums) const;

 private:
  Amx amx_;
};

}  // namespace qflint::kernels::simd
