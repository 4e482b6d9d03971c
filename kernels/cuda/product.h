// The one matrix product, for dense layers and convolutions alike:
//
//   epilogue(row, column, sum over k of left(row, k) * right(column, k))
//
// A block takes a square tile of the result. It walks along k a panel at a time, fetching the next
// panels into registers while it multiplies the present ones out of shared memory. Each thread
// keeps 4 x 4 sums, so two 16-byte reads feed 16 multiply-adds.
//
// The products of reinforcement learning are thin: 32 x 512 from k = 3,136 is 16 tiles, for 132
// multiprocessors. So k is shared out twice over. In a narrow tile, four slices of the block each
// take a quarter of every panel. And several blocks may split a tile's k, after which the last to
// finish adds their sums in a fixed order.
#pragma once

#include "kernels/cuda/operands.h"
#include "kernels/cuda/product_plan.h"
#include "kernels/cuda/reduce.h"

namespace qflint::kernels::cuda {

template <class Left, class Right, class Epilogue>
struct Product {
  ProductSize size;  ///< With no rows, the product is left out.
  Left left;
  Right right;
  Epilogue epilogue;
  ProductPlan plan = {};
};

template <class Left, class Right, class Epilogue>
Product(ProductSize, Left, Right, Epilogue) -> Product<Left, Right, Epilogue>;

namespace product {

template <int side_length>
struct Tile {
  static constexpr int side = side_length;
  static constexpr int area = side * side;
  static constexpr int depth = panel_size / side;
  static constexpr int slice_threads = area / 16;
  static constexpr int slices = block_size / slice_threads;
  /// A panel is [depth][pitch]. The padding puts a warp's 8 steps of 4 lines in 32 different banks.
  static constexpr int pitch = side + 4;
  static constexpr int panel_floats = depth * pitch;
};

/// Two pairs of panels, used in turn; and afterwards every slice's sums.
struct alignas(16) Memory {
  float floats[4 * Tile<narrow_side>::panel_floats];
};

/// One thread's share of an operand's panels: 8 lines at one step, or one line at 8 steps.
template <class Tile, class Operand>
class PanelLoader {
 public:
  /// Lines past the end repeat the last one. Their sums are dropped, so they need no test.
  __device__ PanelLoader(const Operand& operand, int first_line, int line_count)
      : operand_(operand) {
    const int warp = thread_index() / warp_size;
    const int lane = thread_index() % warp_size;
    step_ = along_steps ? warp % step_gap * 8 + lane % 8 : thread_index() / Tile::side;
    line_ = along_steps ? warp / step_gap * 4 + lane / 8 : thread_index() % Tile::side;
#pragma unroll
    for (int i = 0; i < lines; ++i) {
      lines_[i] = operand.line(min(first_line + line_ + i * line_gap, line_count - 1));
    }
  }

  __device__ void fetch(int first_step, int end) {
#pragma unroll
    for (int j = 0; j < steps; ++j) {
      const int k = first_step + step_ + j * step_gap;
      const auto step = operand_.step(k);
#pragma unroll
      for (int i = 0; i < lines; ++i) values_[i + j] = k < end ? operand_(lines_[i], step) : 0;
    }
  }

  __device__ void store(float* panel) const {
    float* first = panel + step_ * Tile::pitch + line_;
#pragma unroll
    for (int i = 0; i < share; ++i) {
      first[i * (along_steps ? line_gap : step_gap * Tile::pitch)] = values_[i];
    }
  }

 private:
  static constexpr bool along_steps = Operand::walk == Walk::steps;
  static constexpr int share = panel_size / block_size;
  static constexpr int lines = along_steps ? share : 1;
  static constexpr int steps = along_steps ? 1 : share;
  static constexpr int line_gap = Tile::side / share;
  static constexpr int step_gap = Tile::depth / share;

  const Operand& operand_;
  int line_ = 0;
  int step_ = 0;
  typename Operand::Line lines_[lines] = {};
  float values_[share] = {};
};

/// Leaves the sums over k in [begin, end) in `memory`, as [slices][side][side].
template <class Tile, class Product>
__device__ __forceinline__ void accumulate(const Product& product, int first_row, int first_column,
                                           int begin, int end, float* memory) {
  constexpr int slice_depth = Tile::depth / Tile::slices;
  const int slice = thread_index() / Tile::slice_threads;
  const int row = thread_index() % Tile::slice_threads / (Tile::side / 4) * 4;
  const int column = thread_index() % (Tile::side / 4) * 4;

  PanelLoader<Tile, decltype(product.left)> left(product.left, first_row, product.size.rows);
  PanelLoader<Tile, decltype(product.right)> right(product.right, first_column,
                                                   product.size.columns);
  left.fetch(begin, end);
  right.fetch(begin, end);

  Quad sums[4] = {};
  for (int k = begin, turn = 0; k < end; k += Tile::depth, turn ^= 1) {
    float* left_panel = memory + turn * 2 * Tile::panel_floats;
    float* right_panel = left_panel + Tile::panel_floats;
    left.store(left_panel);
    right.store(right_panel);
    __syncthreads();  // One is enough: a thread that runs ahead stores into the other pair.
    if (k + Tile::depth < end) {
      left.fetch(k + Tile::depth, end);
      right.fetch(k + Tile::depth, end);
    }
#pragma unroll
    for (int step = 0; step < slice_depth; ++step) {
      const int start = (slice * slice_depth + step) * Tile::pitch;
      const Quad a = *quads(left_panel + start + row);
      const Quad b = *quads(right_panel + start + column);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
#pragma unroll
        for (int j = 0; j < 4; ++j) sums[i].at[j] += a.at[i] * b.at[j];
      }
    }
  }

  __syncthreads();
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    *quads(memory + slice * Tile::area + (row + i) * Tile::side + column) = sums[i];
  }
  __syncthreads();
}

template <class Tile, class Product>
__device__ __forceinline__ void multiply_tile(const Product& product, int block) {
  const ProductPlan& plan = product.plan;
  const int tile = block / plan.splits;
  const int split = block % plan.splits;
  const int first_row = tile / plan.tiles_across * Tile::side;
  const int first_column = tile % plan.tiles_across * Tile::side;
  const int begin = split * plan.split_depth;
  float* memory = shared<Memory>().floats;
  accumulate<Tile>(product, first_row, first_column, begin,
                   min(begin + plan.split_depth, product.size.depth), memory);

  // From here a thread has every 256th element of the tile, so that a warp writes along a row.
  constexpr int share = Tile::area / block_size;
  float sums[share] = {};
#pragma unroll
  for (int i = 0; i < Tile::slices * share; ++i) {
    sums[i % share] += memory[i * block_size + thread_index()];
  }

  if (plan.splits > 1) {
    float* partials = plan.rendezvous.partials + tile * plan.splits * Tile::area + thread_index();
#pragma unroll
    for (int i = 0; i < share; ++i) {
      partials[split * Tile::area + i * block_size] = sums[i];
      sums[i] = 0;
    }
    if (!arrives_last(plan.rendezvous.arrivals + tile, plan.splits)) return;
    for (int other = 0; other < plan.splits; ++other, partials += Tile::area) {
#pragma unroll
      for (int i = 0; i < share; ++i) sums[i] += __ldcg(partials + i * block_size);
    }
  }

  const int column = first_column + thread_index() % Tile::side;
#pragma unroll
  for (int i = 0; i < share; ++i) {
    const int row = first_row + (i * block_size + thread_index()) / Tile::side;
    if (row < product.size.rows && column < product.size.columns) {
      product.epilogue(row, column, sums[i]);
    }
  }
}

/// Does nothing in a block that belongs to another product.
template <class Product>
__device__ __forceinline__ void take_part(const Product& product) {
  const int block = block_index() - product.plan.first_block;
  if (block < 0 || block >= product.plan.blocks) return;
  if (product.plan.side == wide_side) {
    multiply_tile<Tile<wide_side>>(product, block);
  } else {
    multiply_tile<Tile<narrow_side>>(product, block);
  }
}

// Two blocks a multiprocessor leave a thread 128 registers. On sm_75 only one block's panels fit.
#if __CUDA_ARCH__ == 750
inline constexpr int resident_blocks = 1;
#else
inline constexpr int resident_blocks = 2;
#endif

template <class... Products>
__global__ void __launch_bounds__(block_size, resident_blocks)
    multiply_kernel(Products... products) {
  (take_part(products), ...);
}

}  // namespace product

/// One launch for one or two products, side by side. Neither may read what the other writes.
template <class... Products>
void multiply(Queue& queue, Products... products) {
  int blocks = 0;
  ((products.plan = plan_product(queue, products.size, blocks), blocks += products.plan.blocks),
   ...);
  if (blocks == 0) return;
  // Within a template, nvcc 12.0 garbles a designated initialiser.
  queue.launch(product::multiply_kernel<Products...>, Grid{dim3(blocks)}, products...);
}

}  // namespace qflint::kernels::cuda
