// What the fp32 matmul and the tensor cores' matmul have in common: the launch, which sums a block
// takes, and how they reach the epilogue.
#pragma once

#include "kernels/cuda/matmul_plan.h"
#include "kernels/cuda/operands.h"
#include "kernels/cuda/reduce.h"

namespace qflint::kernels::cuda {

template <class Left, class Right, class Epilogue>
struct Matmul {
  MatmulSize size;  ///< With no rows, the matmul is left out.
  Left left;
  Right right;
  Epilogue epilogue;
  MatmulPlan plan = {};
};

template <class Left, class Right, class Epilogue>
Matmul(MatmulSize, Left, Right, Epilogue) -> Matmul<Left, Right, Epilogue>;

/// Matmuls of one kind, such as the same layer of several networks.
template <class Matmul, int most>
struct MatmulList {
  Matmul matmuls[most];
  int count = 0;

  void add(const Matmul& matmul) {
    if (matmul.size.rows > 0) matmuls[count++] = matmul;
  }
};

namespace matmul {

// On sm_75 only one block's panels fit.
#if __CUDA_ARCH__ == 750
inline constexpr int resident_blocks = 1;
#else
inline constexpr int resident_blocks = 2;
#endif

/// One block's part: a tile, and k in [begin, end).
struct Task {
  int tile, split;
  int first_row, first_column;
  int begin, end;
};

__device__ inline bool has_this_block(const MatmulPlan& plan) {
  return block_index() >= plan.first_block && block_index() < plan.first_block + plan.blocks;
}

__device__ inline Task task_of(const MatmulPlan& plan, int depth) {
  const int tile = (block_index() - plan.first_block) / plan.splits;
  const int split = (block_index() - plan.first_block) % plan.splits;
  const int begin = split * plan.split_depth;
  return {tile,
          split,
          tile / plan.tiles_across * plan.side,
          tile % plan.tiles_across * plan.side,
          begin,
          min(begin + plan.split_depth, depth)};
}

/// Adds up the slices of `sums`, which is [slices][side][side], and then the tile's splits, and
/// passes the totals to the epilogue. A thread has every 128th element of the tile, so that a warp
/// writes along a row, and it takes them four at a time.
template <class Matmul, int block_sums>
__device__ __forceinline__ void finish_tile(const Matmul& matmul, const Task& task,
                                            const float (&sums)[block_sums]) {
  const MatmulPlan& plan = matmul.plan;
  const int area = plan.side * plan.side;
  const auto add_slices = [&](int first) {
    Quad total = {};
    for (int at = first + thread_index(); at < block_sums; at += area) {
#pragma unroll
      for (int i = 0; i < 4; ++i) total.at[i] += sums[at + i * threads];
    }
    return total;
  };
  const auto partial = [&](int split, int first) {
    return quads(plan.rendezvous.partials + (task.tile * plan.splits + split) * area + first) +
           thread_index();
  };
  const auto add_splits = [&](int first) {
    Quad total = {};
#pragma unroll 16
    for (int split = 0; split < plan.splits; ++split) {
      const float4 more = __ldcg(reinterpret_cast<const float4*>(partial(split, first)));
      total = {
          {total.at[0] + more.x, total.at[1] + more.y, total.at[2] + more.z, total.at[3] + more.w}};
    }
    return total;
  };

  if (plan.splits > 1) {
    for (int first = 0; first < area; first += 4 * threads) {
      *partial(task.split, first) = add_slices(first);
    }
    if (!arrives_last(plan.rendezvous.arrivals + task.tile, plan.splits)) return;
  }

  const int column = task.first_column + thread_index() % plan.side;
  if (column >= matmul.size.columns) return;
  // Bytes were multiplied as integers, which every format holds exactly, and are scaled here.
  constexpr float scale = scale_of<typename decltype(matmul.left)::Element>;
  const int row_gap = threads / plan.side;
  int row = task.first_row + thread_index() / plan.side;
  for (int first = 0; first < area && row < matmul.size.rows; first += 4 * threads) {
    const Quad total = plan.splits > 1 ? add_splits(first) : add_slices(first);
#pragma unroll
    for (int i = 0; i < 4; ++i, row += row_gap) {
      if (row < matmul.size.rows) matmul.epilogue(row, column, scale * total.at[i]);
    }
  }
}

/// Runs this block's task, if it belongs to a matmul of `list`. `Method` is Fp32 or a TensorCores.
template <class Method, class Matmul, int most>
__device__ __forceinline__ void take_part(const MatmulList<Matmul, most>& list) {
  int index = 0;
  while (index < most - 1 && !has_this_block(list.matmuls[index].plan)) ++index;
  const Matmul& matmul = list.matmuls[index];
  if (!has_this_block(matmul.plan)) return;

  const Task task = task_of(matmul.plan, matmul.size.depth);
  auto& memory = shared<typename Method::Memory>();
  Method::accumulate(matmul, task, memory);
  finish_tile(matmul, task, memory.sums);
}

template <class Method, class List>
__global__ void __launch_bounds__(threads, resident_blocks)
    multiply_kernel(const __grid_constant__ List list) {
  take_part<Method>(list);
}

template <class Method, class List, class Other>
__global__ void __launch_bounds__(threads, resident_blocks)
    multiply_kernel(const __grid_constant__ List list, const __grid_constant__ Other other) {
  take_part<Method>(list);
  take_part<Method>(other);
}

template <class Matmul>
MatmulList<Matmul, 1> as_list(const Matmul& matmul) {
  return {{matmul}, matmul.size.rows > 0 ? 1 : 0};
}

template <class Matmul, int most>
MatmulList<Matmul, most> as_list(const MatmulList<Matmul, most>& list) {
  return list;
}

/// Gives each matmul its blocks, in one grid.
template <class Method, class... Lists>
void launch(Queue& queue, Lists... lists) {
  const int matmuls = (lists.count + ...);
  int blocks = 0;
  const auto plan = [&](auto& list) {
    for (int i = 0; i < list.count; ++i) {
      list.matmuls[i].plan = plan_matmul(queue, list.matmuls[i].size, blocks, matmuls);
      blocks += list.matmuls[i].plan.blocks;
    }
  };
  (plan(lists), ...);
  void (*kernel)(Lists...) = multiply_kernel<Method, Lists...>;
  // Within a template, nvcc 12.0 garbles a designated initialiser.
  if (blocks > 0) queue.launch(kernel, Grid{dim3(blocks), dim3(threads)}, lists...);
}

}  // namespace matmul
}  // namespace qflint::kernels::cuda
