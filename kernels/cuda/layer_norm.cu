// A group of lanes takes a row: a whole warp, or less where rows are short, as a pixel's channels
// are. The parameters' gradients sum over the rows instead, so they have kernels of their own.
#include <algorithm>
#include <bit>

#include "kernels/cuda/kernels.h"
#include "kernels/cuda/reduce.h"
#include "kernels/math/activation.h"
#include "kernels/math/layer_norm.h"

namespace qflint::kernels::cuda {
namespace {

int lanes_for(int width) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min(width, warp_size))));
}

Grid grid_of(std::ptrdiff_t rows, int lanes) {
  return {.blocks = static_cast<unsigned>(divide_up(rows, block_size / lanes))};
}

/// A group past the last row has no columns, but still takes part in its warp's shuffles.
struct RowGroup {
  __device__ RowGroup(std::ptrdiff_t rows, int width, int group_lanes)
      : lanes(group_lanes),
        row(std::ptrdiff_t{block_index()} * (block_size / lanes) + thread_index() / lanes),
        first(thread_index() % lanes),
        end(row < rows ? width : 0),
        start(row < rows ? row * width : 0) {}

  template <class Term>
  __device__ float mean(Term term) const {
    float sum = 0;
    for (int column = first; column < end; column += lanes) sum += term(column);
    return warp_reduce(sum, Sum(), lanes) / static_cast<float>(max(end, 1));
  }

  int lanes;
  std::ptrdiff_t row;
  int first, end;
  std::ptrdiff_t start;
};

__global__ void layer_norm_kernel(LayerNormForward op, int lanes) {
  const RowGroup group(op.rows, op.width, lanes);
  const float* x = op.input + group.start;
  const float mean = group.mean([&](int column) { return x[column] - x[0]; });
  const float variance = group.mean([&](int column) {
    const float deviation = x[column] - x[0] - mean;
    return deviation * deviation;
  });
  const RowMoments moments = {mean, layer_norm_scale(variance)};
  for (int column = group.first; column < group.end; column += lanes) {
    const float z = standardised(x, column, moments) * op.weight[column] + op.bias[column];
    op.output[group.start + column] = activate(op.activation, z);
    if (column == 0) op.moments[group.row] = moments;
  }
}

__global__ void layer_norm_input_kernel(LayerNormBackward op, int lanes) {
  const RowGroup group(op.rows, op.width, lanes);
  const RowMoments moments = op.moments[group.end > 0 ? group.row : 0];
  const auto n = [&](int column) { return standardised(op.input + group.start, column, moments); };
  const auto g = [&](int column) { return op.grad[group.start + column] * op.weight[column]; };
  const float g_mean = group.mean(g);
  const float gn_mean = group.mean([&](int column) { return g(column) * n(column); });
  for (int column = group.first; column < group.end; column += lanes) {
    op.input_grad[group.start + column] =
        moments.scale * (g(column) - g_mean - n(column) * gn_mean);
  }
}

constexpr int warps_in_a_block = block_size / warp_size;

struct ColumnSums {
  float weight[warps_in_a_block][warp_size];
  float bias[warps_in_a_block][warp_size];
};

/// The grid's x takes a warp's width of columns. Its y and the block's warps share out the rows.
/// The sums are [the grid's y][width].
__global__ void layer_norm_gradients_kernel(LayerNormBackward op, float* weight_sums,
                                            float* bias_sums) {
  const int lane = thread_index() % warp_size;
  const int warp = thread_index() / warp_size;
  const int column = block_index() * warp_size + lane;
  float weight = 0;
  float bias = 0;
  for (std::ptrdiff_t row = blockIdx.y * warps_in_a_block + warp;
       row < op.rows && column < op.width; row += gridDim.y * warps_in_a_block) {
    const float grad = op.grad[row * op.width + column];
    weight += grad * standardised(op.input + row * op.width, column, op.moments[row]);
    bias += grad;
  }
  auto& sums = shared<ColumnSums>();
  sums.weight[warp][lane] = weight;
  sums.bias[warp][lane] = bias;
  __syncthreads();
  if (warp != 0 || column >= op.width) return;
  for (int other = 1; other < warps_in_a_block; ++other) {
    weight += sums.weight[other][lane];
    bias += sums.bias[other][lane];
  }
  weight_sums[blockIdx.y * op.width + column] = weight;
  bias_sums[blockIdx.y * op.width + column] = bias;
}

__global__ void layer_norm_totals_kernel(LayerNormBackward op, const float* weight_sums,
                                         const float* bias_sums, int shares) {
  for_each_index(op.width, [&](std::size_t column) {
    float weight = 0;
    float bias = 0;
    for (int share = 0; share < shares; ++share) {
      weight += weight_sums[share * op.width + column];
      bias += bias_sums[share * op.width + column];
    }
    op.weight_gradient[column] = weight;
    op.bias_gradient[column] = bias;
  });
}

}  // namespace

void run(Queue& queue, const LayerNormForward& op) {
  const int lanes = lanes_for(op.width);
  queue.launch(layer_norm_kernel, grid_of(op.rows, lanes), op, lanes);
}

void run(Queue& queue, const LayerNormBackward& op) {
  const int lanes = lanes_for(op.width);
  if (op.input_grad != nullptr) {
    queue.launch(layer_norm_input_kernel, grid_of(op.rows, lanes), op, lanes);
  }
  if (op.weight_gradient == nullptr) return;

  // Up to 512 rows, as in a dense layer's usual batch, are one share, and need no second launch.
  const auto shares = static_cast<int>(std::min<std::ptrdiff_t>(divide_up(op.rows, 512), 256));
  const Grid grid = {.blocks = dim3(divide_up(op.width, warp_size), shares)};
  if (shares == 1) {
    return queue.launch(layer_norm_gradients_kernel, grid, op, op.weight_gradient,
                        op.bias_gradient);
  }
  auto* weight_sums = queue.workspace<float>(static_cast<std::size_t>(shares) * op.width);
  auto* bias_sums = queue.workspace<float>(static_cast<std::size_t>(shares) * op.width);
  queue.launch(layer_norm_gradients_kernel, grid, op, weight_sums, bias_sums);
  queue.launch(layer_norm_totals_kernel, queue.grid_for(op.width), op, weight_sums, bias_sums,
               shares);
}

}  // namespace qflint::kernels::cuda
