// From the definition of a matmul to kernels/cuda/matmul.h, a step at a time.
#include "kernels/cuda/async_copy.h"
#include "ladder/gpu_rungs.h"

namespace qflint::ladder {
namespace {

using namespace kernels::cuda;

__device__ void one_sum(const GpuOperands& m, unsigned row, unsigned column) {
  float sum = 0;
  for (int k = 0; k < m.depth; ++k) sum += m.a[row * m.depth + k] * m.b[k * m.columns + column];
  m.c[row * m.columns + column] = sum;
}

/// A thread for each sum. A warp goes down a column, so each lane reads its own line of memory.
__global__ void naive(GpuOperands m) {
  one_sum(m, blockIdx.y * 16 + threadIdx.x, blockIdx.x * 16 + threadIdx.y);
}

/// A warp goes along a row: its lanes share their value of a, and read b side by side.
__global__ void coalesced(GpuOperands m) {
  one_sum(m, blockIdx.y * 16 + threadIdx.y, blockIdx.x * 16 + threadIdx.x);
}

struct Squares {
  float a[16][16];
  float b[16][16];
};

/// The block reads each value from global memory once, and its threads use it 16 times.
__global__ void panels(GpuOperands m) {
  auto& [a, b] = shared<Squares>();
  const unsigned x = threadIdx.x;
  const unsigned y = threadIdx.y;
  const unsigned row = blockIdx.y * 16 + y;
  const unsigned column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int k = 0; k < m.depth; k += 16) {
    a[y][x] = m.a[row * m.depth + k + x];
    b[y][x] = m.b[(k + y) * m.columns + column];
    __syncthreads();
    for (int step = 0; step < 16; ++step) sum += a[y][step] * b[step][x];
    __syncthreads();
  }
  m.c[row * m.columns + column] = sum;
}

/// For a tile of 64 x 64, in quads. The padding puts a's neighbouring rows in different banks.
struct Panels {
  Quad a[64][4 + 1];
  Quad b[16][16];
};

/// The block's 64 threads each call move(to, from) for four quads of each panel.
template <class Move>
__device__ void fill(Panels& to, const GpuOperands& m, int k, Move move) {
  for (unsigned i = threadIdx.y * 8 + threadIdx.x; i < 256; i += 64) {
    move(to.a[i / 4][i % 4], m.a + (blockIdx.y * 64 + i / 4) * m.depth + k + i % 4 * 4);
    move(to.b[i / 16][i % 16], m.b + (k + i / 16) * m.columns + blockIdx.x * 64 + i % 16 * 4);
  }
}

/// A thread's sums are every eighth row, by two quads of columns.
struct Sums {
  Quad at[8][2] = {};

  __device__ void add(const Panels& from) {
#pragma unroll
    for (int step = 0; step < 16; ++step) {
      const Quad b[] = {from.b[step][threadIdx.x], from.b[step][8 + threadIdx.x]};
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const float a = from.a[8 * i + threadIdx.y][step / 4].at[step % 4];
#pragma unroll
        for (int j = 0; j < 8; ++j) at[i][j / 4].at[j % 4] += a * b[j / 4].at[j % 4];
      }
    }
  }

  __device__ void store(const GpuOperands& m) const {
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      float* row = m.c + (blockIdx.y * 64 + i / 2 * 8 + threadIdx.y) * m.columns + blockIdx.x * 64;
      quads(row)[i % 2 * 8 + threadIdx.x] = at[i / 2][i % 2];
    }
  }
};

/// A thread keeps 8 x 8 sums in registers, so 16 values from shared memory feed 64 multiply-adds.
__global__ void registers(GpuOperands m) {
  auto& memory = shared<Panels>();
  Sums sums;
  for (int k = 0; k < m.depth; k += 16) {
    fill(memory, m, k, [](Quad& to, const float* from) { to = read_quad(from); });
    __syncthreads();
    sums.add(memory);
    __syncthreads();
  }
  sums.store(m);
}

/// The next panels travel while the present ones are multiplied, which also saves a barrier.
__global__ void pipelined(GpuOperands m) {
  auto& memory = shared<Panels[2]>();
  const auto start = [](Quad& to, const float* from) {
    if constexpr (has_async_copies) {
      copy_async<4>(to.at, from, true);
    } else {
      to = read_quad(from);
    }
  };
  Sums sums;
  fill(memory[0], m, 0, start);
  for (int k = 0, turn = 0; k < m.depth; k += 16, turn ^= 1) {
    wait_for_copies();
    __syncthreads();
    if (k + 16 < m.depth) fill(memory[turn ^ 1], m, k + 16, start);
    sums.add(memory[turn]);
  }
  sums.store(m);
}

/// Blocks of `threads` x `threads`, each for a tile of `side` x `side`.
template <void (*kernel)(GpuOperands), int side, int threads>
void launch(const GpuOperands& m, cudaStream_t stream) {
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(m.columns / side, m.rows / side);
  config.blockDim = dim3(threads, threads);
  config.stream = stream;
  check(cudaLaunchKernelEx(&config, kernel, m), "launch a rung");
}

}  // namespace

std::vector<GpuRung> gpu_rungs() {
  return {{"naive", launch<naive, 16, 16>},
          {"coalesced", launch<coalesced, 16, 16>},
          {"panels", launch<panels, 16, 16>},
          {"registers", launch<registers, 64, 8>},
          {"pipelined", launch<pipelined, 64, 8>}};
}

}  // namespace qflint::ladder
