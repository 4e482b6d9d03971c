#include "kernels/cuda/matmul_plan.h"

#include <algorithm>

namespace qflint::kernels::cuda {

MatmulPlan plan_matmul(Queue& queue, MatmulSize size, int first_block, int matmuls) {
  const auto count_tiles = [&](int side) {
    return divide_up(size.rows, side) * divide_up(size.columns, side);
  };
  // Splitting the depth among blocks (split-K) repays its trip through global memory if each split
  // has 128 steps to do. One block adds the splits up, so they are kept few.
  const int most_splits = std::clamp(size.depth / 128, 1, 32);
  // Wide tiles, unless half of each would be empty, or some multiprocessors would get none.
  const bool wide = std::min(size.rows, size.columns) > narrow_side &&
                    count_tiles(wide_side) >= divide_up(queue.multiprocessors(), most_splits);

  MatmulPlan plan;
  plan.side = wide ? wide_side : narrow_side;
  plan.tiles_across = divide_up(size.columns, plan.side);
  const int tiles = count_tiles(plan.side);

  // With two blocks on a multiprocessor, one computes while the other waits at a barrier. More than
  // two matmuls share the blocks that two would get.
  const int blocks = 4 * queue.multiprocessors() / std::max(matmuls, 2);
  const int splits = std::clamp(blocks / tiles, 1, most_splits);
  const int panel_depth = matmul::panel_size / plan.side;
  plan.split_depth = divide_up(divide_up(size.depth, splits), panel_depth) * panel_depth;
  plan.splits = divide_up(size.depth, plan.split_depth);
  plan.first_block = first_block;
  plan.blocks = tiles * plan.splits;
  if (plan.splits > 1) {
    plan.rendezvous = queue.rendezvous(plan.blocks * plan.side * plan.side, tiles);
  }
  return plan;
}

}  // namespace qflint::kernels::cuda
