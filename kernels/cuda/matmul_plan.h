// How a matmul is cut into blocks.
#pragma once

#include "kernels/cuda/queue.h"

namespace qflint::kernels::cuda {

inline constexpr int narrow_side = 32;
inline constexpr int wide_side = 64;  ///< It halves the loads for each multiply-add.

namespace matmul {
/// These and the sides are derived in matmul.h.
inline constexpr int threads = 128;
inline constexpr int panel_size = 2048;  ///< The elements of one operand that are loaded at a time.
}  // namespace matmul

struct MatmulSize {
  int rows;
  int columns;
  int depth;  ///< The length of the sum.
};

struct MatmulPlan {
  int side = 0;  ///< The side of a square tile.
  int tiles_across = 0;
  int splits = 0;       ///< Blocks that share a tile...
  int split_depth = 0;  ///< ...and how much of its depth each one takes.
  int first_block = 0;
  int blocks = 0;
  Rendezvous rendezvous;
};

/// Plans one matmul of a launch that has `matmuls` of them. Its blocks start at `first_block`.
MatmulPlan plan_matmul(Queue& queue, MatmulSize size, int first_block, int matmuls);

}  // namespace qflint::kernels::cuda
