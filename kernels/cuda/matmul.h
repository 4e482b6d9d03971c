// The matmul, for dense layers and convolutions alike:
//
//   epilogue(row, column, sum over k of left(row, k) * right(column, k))
//
// A block takes a square tile of the result. It walks along k a panel at a time, and the next
// panels travel to shared memory while it multiplies the present ones. The sizes follow from the
// chip:
//
// - Shared memory delivers 32 floats a cycle to 128 multiply-adders, and a thread with n x n sums
//   makes n / 2 multiply-adds for each float that it reads. So n is 8.
// - Those 64 sums, four steps of 8 + 8 factors and the addresses are about 200 registers. So a
//   multiprocessor's 65,536 hold two blocks of 128 threads.
// - Two pairs of panels of 2,048 floats are 33 KB, within the 48 that need no opt-in. Multiplying
//   a wide pair takes over 1,000 cycles, which hides the next pair's trip from L2.
// - A block then has 8,192 sums: a tile of 64 x 64 twice over, or one of 32 x 32 eight times. Each
//   of these slices takes its part of every panel's steps.
//
// Tiles are no larger because the matmuls of reinforcement learning are thin: 64 x 512 from
// k = 3,136 is 8 wide tiles, for 132 multiprocessors. So several blocks may also split a tile's k,
// after which the last to finish adds their sums in a fixed order.
//
// This is the version in full fp32. tensor_matmul.h does the same on tensor cores.
#pragma once

#include <type_traits>

#include "kernels/cuda/matmul_tile.h"
#include "kernels/cuda/panel.h"

namespace qflint::kernels::cuda {
namespace matmul {

/// The layout of a panel of floats in shared memory.
struct Floats {
  using Element = float;

  /// Neighbouring threads read every fourth row. A gap of one quad after every four puts eight such
  /// reads in the 32 different banks.
  __device__ static constexpr int offset(int row, int column, int width, Walk /*walk*/ = {}) {
    return row * width + (row & ~3) + column;
  }
  __device__ static void store(float* to, const Quad& values) { *quads(to) = values; }
};

template <class Operand>
using FloatPanel =
    std::conditional_t<has_async_copies && std::is_same_v<typename Operand::Element, float>,
                       CopiedPanel<Floats, Operand>, StagedPanel<Floats, Operand>>;

/// A thread's lines of one operand are two quads, half a tile apart.
template <int side>
__device__ constexpr int line_of(int i) {
  return i / 4 * side / 2 + i % 4;
}

/// Four steps of a thread's eight lines, in registers. They take eight reads of 16 bytes, in either
/// layout of the panel.
template <int side, Walk walk>
class Factors {
 public:
  /// `line` and `step` are multiples of 4.
  __device__ __forceinline__ static const float* corner(const float* panel, int line, int step) {
    return panel + offset(line, step);
  }

  __device__ __forceinline__ Factors(const float* first, int step) {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      quads_[i] = *quads(first + (along_steps ? offset(line_of<side>(i), step)
                                              : offset(line_of<side>(i % 2 * 4), step + i / 2)));
    }
  }

  __device__ __forceinline__ float operator()(int line, int step) const {
    return along_steps ? quads_[line].at[step] : quads_[2 * step + line / 4].at[line % 4];
  }

 private:
  static constexpr bool along_steps = walk == Walk::steps;

  __device__ static constexpr int offset(int line, int step) {
    return along_steps ? Floats::offset(line, step, panel_size / side)
                       : Floats::offset(step, line, side);
  }

  Quad quads_[8];
};

struct Fp32 {
  static constexpr int block_sums = 64 * threads;
  static constexpr int panel_floats = panel_size + wide_side;  ///< Including the gaps.

  /// Two pairs of panels, used in turn; and afterwards every slice's sums.
  union alignas(16) Memory {
    float panels[4 * panel_floats];
    float sums[block_sums];
  };

  /// Leaves the task's sums in `memory`, as [slices][side][side].
  template <class Matmul>
  __device__ __forceinline__ static void accumulate(const Matmul& matmul, const Task& task,
                                                    Memory& memory) {
    if (matmul.plan.side == wide_side) {
      accumulate<wide_side>(matmul, task, memory);
    } else {
      accumulate<narrow_side>(matmul, task, memory);
    }
  }

  template <int side, class Left, class Right, class Epilogue>
  __device__ __forceinline__ static void accumulate(const Matmul<Left, Right, Epilogue>& matmul,
                                                    const Task& task, Memory& memory) {
    constexpr int depth = panel_size / side;
    constexpr int across = side / 8;  // Threads along each side of the tile.
    constexpr int slice_depth = depth * across * across / threads;
    const int slice = static_cast<int>(threadIdx.x / (across * across));
    const int row = static_cast<int>(threadIdx.x / across % across * 4);
    const int column = static_cast<int>(threadIdx.x % across * 4);

    const MatmulSize size = matmul.size;
    FloatPanel<Left> left({matmul.left, side, task.first_row, size.rows, size.depth});
    FloatPanel<Right> right({matmul.right, side, task.first_column, size.columns, size.depth});
    left.fetch(memory.panels, task.begin, task.end);
    right.fetch(memory.panels + panel_floats, task.begin, task.end);

    using A = Factors<side, Left::walk>;
    using B = Factors<side, Right::walk>;
    const float* lefts = A::corner(memory.panels, row, slice * slice_depth);
    const float* rights = B::corner(memory.panels + panel_floats, column, slice * slice_depth);
    Quad sums[8][2] = {};
#pragma unroll 1
    for (int k = task.begin, pair = 0; k < task.end; k += depth, pair ^= 2 * panel_floats) {
      left.land(memory.panels + pair);
      right.land(memory.panels + pair + panel_floats);
      __syncthreads();  // This pair has arrived, and every thread has finished with the other.
      if (k + depth < task.end) {
        float* other = memory.panels + (pair ^ 2 * panel_floats);
        left.fetch(other, k + depth, task.end);
        right.fetch(other + panel_floats, k + depth, task.end);
      }
#pragma unroll
      for (int step = 0; step < slice_depth; step += 4) {
        multiply_add(sums, A(lefts + pair, step), B(rights + pair, step));
      }
    }

    __syncthreads();
    float* corner = memory.sums + (slice * side + row) * side + column;
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      *quads(corner + line_of<side>(i / 2) * side + i % 2 * side / 2) = sums[i / 2][i % 2];
    }
    __syncthreads();
  }

  template <class A, class B>
  __device__ __forceinline__ static void multiply_add(Quad (&sums)[8][2], const A& a, const B& b) {
#pragma unroll
    for (int step = 0; step < 4; ++step) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
#pragma unroll
        for (int j = 0; j < 8; ++j) sums[i][j / 4].at[j % 4] += a(i, step) * b(j, step);
      }
    }
  }
};

}  // namespace matmul

/// One launch for some matmuls or lists of them, side by side. None may read what another writes.
template <class... Matmuls>
void multiply(Queue& queue, const Matmuls&... matmuls) {
  matmul::launch<matmul::Fp32>(queue, matmul::as_list(matmuls)...);
}

}  // namespace qflint::kernels::cuda
