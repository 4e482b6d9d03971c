// matmul.h's matmul on tensor cores, with the same operands, tiles, splits and epilogues. Read
// that one first. Two things differ:
//
// - A warp keeps 32 x 32 sums, as four fragments of 8 registers a lane, so each factor that it
//   loads is used twice. The block's four warps cover a wide tile, or are a narrow one's slices.
// - A panel is rounded on its way to shared memory, so it goes through registers. Weights and
//   activations stay floats everywhere else.
#pragma once

#include <type_traits>

#include "kernels/cuda/matmul.h"
#include "kernels/cuda/tensor_formats.h"

namespace qflint::kernels::cuda {
namespace matmul {

template <Precision precision>
struct TensorCores {
  static constexpr int fragment_side = 16;
  static constexpr int warp_side = 2 * fragment_side;
  static constexpr int block_sums = warp_side * warp_side * threads / warp_size;

#ifdef QFLINT_TENSOR_CORES
  using Format = TensorFormat<precision>;
  using Element = typename Format::Element;

  /// Two pairs of panels, of 68 padded rows; and afterwards every slice's sums. wmma
  /// needs the alignment.
  union alignas(32) Memory {
    Element panels[2][2][68 * 40];
    float sums[block_sums];
  };

  template <class Use, bool row_major>
  using Factor =
      wmma::fragment<Use, fragment_side, fragment_side, Format::depth, typename Format::Factor,
                     std::conditional_t<row_major, wmma::row_major, wmma::col_major>>;
  using Sums =
      wmma::fragment<wmma::accumulator, fragment_side, fragment_side, Format::depth, float>;

  /// The whole warp reads the two fragments that start at this line and step.
  template <Walk walk, class Fragment>
  __device__ __forceinline__ static void load(Fragment (&fragments)[2], const Element* panel,
                                              int line, int step) {
    const int first = walk == Walk::steps ? Format::offset(line, step, 0, walk)
                                          : Format::offset(step, line, 0, walk);
    const int gap = fragment_side * (walk == Walk::steps ? Format::pitch(walk) : 1);
#pragma unroll
    for (int i = 0; i < 2; ++i)
      load_factor(fragments[i], panel + first + i * gap, Format::pitch(walk));
  }

  /// Leaves the task's sums in `memory`, as [slices][side][side].
  template <class Left, class Right, class Epilogue>
  __device__ __forceinline__ static void accumulate(const Matmul<Left, Right, Epilogue>& matmul,
                                                    const Task& task, Memory& memory) {
    const int side = matmul.plan.side;
    const int depth = panel_size / side;
    const int across = side / warp_side;  // Warps along each side of the tile.
    const int slice_depth = depth * side * side / block_sums;
    const int warp = thread_index() / warp_size;
    const int slice = warp / (across * across);
    const int row = warp / across % across * warp_side;
    const int column = warp % across * warp_side;

    const MatmulSize size = matmul.size;
    StagedPanel<Format, Left> left({matmul.left, side, task.first_row, size.rows, size.depth});
    StagedPanel<Format, Right> right(
        {matmul.right, side, task.first_column, size.columns, size.depth});

    Sums sums[4];
#pragma unroll
    for (Sums& each : sums) wmma::fill_fragment(each, 0.0F);
    // The first round only fetches. After it, the next panels load while the current ones are used.
    for (int k = task.begin - depth, turn = 0; k < task.end; k += depth, turn ^= 1) {
      Element* lefts = memory.panels[turn][0];
      Element* rights = memory.panels[turn][1];
      if (k >= task.begin) {
        left.land(lefts);
        right.land(rights);
        __syncthreads();  // One barrier is enough: a thread that runs ahead uses the other pair.
      }
      if (k + depth < task.end) {
        left.fetch(lefts, k + depth, task.end);
        right.fetch(rights, k + depth, task.end);
      }
      if (k < task.begin) continue;
      const int last = min((slice + 1) * slice_depth, task.end - k);
#pragma unroll 1
      for (int step = slice * slice_depth; step < last; step += Format::depth) {
        Factor<wmma::matrix_a, Left::walk == Walk::steps> a[2];
        Factor<wmma::matrix_b, Right::walk == Walk::lines> b[2];
        load<Left::walk>(a, lefts, row, step);
        load<Right::walk>(b, rights, column, step);
#pragma unroll
        for (int i = 0; i < 4; ++i) wmma::mma_sync(sums[i], a[i / 2], b[i % 2], sums[i]);
      }
    }

    __syncthreads();
    float* corner = memory.sums + (slice * side + row) * side + column;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      wmma::store_matrix_sync(corner + (i / 2 * side + i % 2) * fragment_side, sums[i], side,
                              wmma::mem_row_major);
    }
    __syncthreads();
  }
#else
  struct Memory {
    float sums[block_sums];
  };

  template <class Matmul>
  __device__ static void accumulate(const Matmul& /*matmul*/, const Task& /*task*/,
                                    Memory& /*memory*/) {
    __trap();
  }
#endif
};

}  // namespace matmul

/// Like `multiply`, in the precision that the device was opened with.
template <class... Matmuls>
void multiply_in_precision(Queue& queue, const Matmuls&... matmuls) {
  using matmul::as_list, matmul::launch, matmul::TensorCores;
  if (queue.precision() == Precision::tf32) {
    launch<TensorCores<Precision::tf32>>(queue, as_list(matmuls)...);
  } else if (queue.precision() == Precision::bf16) {
    launch<TensorCores<Precision::bf16>>(queue, as_list(matmuls)...);
  } else {
    multiply(queue, matmuls...);
  }
}

}  // namespace qflint::kernels::cuda
