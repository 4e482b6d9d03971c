// Reductions over a warp, a block and a grid. Each has a fixed order, so its bits never vary.
// Every thread of the group must call it, and blocks are whole warps.
#pragma once

#include "kernels/cuda/threads.h"

namespace qflint::kernels::cuda {

struct Sum {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};
struct Min {
  __device__ float operator()(float a, float b) const { return fminf(a, b); }
};
struct Max {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

/// A butterfly of shuffles, which leaves the result in every lane. With fewer `lanes`, a power of
/// 2, each group of that many lanes is reduced separately.
template <class T, class Combine>
__device__ T warp_reduce(T value, Combine combine, int lanes = warp_size) {
#pragma unroll
  for (int distance = warp_size / 2; distance > 0; distance /= 2) {
    if (distance >= lanes) continue;
    value = combine(value, __shfl_xor_sync(0xFFFFFFFF, value, distance));
  }
  return value;
}

template <class T>
struct PerWarp {
  T values[1024 / warp_size];
};

/// Leaves the result in every thread.
template <class T, class Combine>
__device__ T block_reduce(T value, Combine combine) {
  T* per_warp = shared<PerWarp<T>>().values;
  value = warp_reduce(value, combine);
  if (thread_index() % warp_size == 0) per_warp[thread_index() / warp_size] = value;
  __syncthreads();
  value = per_warp[0];
  for (int warp = 1; warp < thread_count() / warp_size; ++warp) {
    value = combine(value, per_warp[warp]);
  }
  __syncthreads();  // The next call writes the same memory.
  return value;
}

struct Scan {
  int before;  ///< The sum of the lower threads' values.
  int total;
};

/// A prefix sum over the block. Within a warp, each lane adds what the lane 1, 2, 4, ... below it
/// has so far.
__device__ inline Scan block_scan(int value) {
  const int lane = thread_index() % warp_size;
  int sum = value;
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const int lower = __shfl_sync(0xFFFFFFFF, sum, max(lane - distance, 0));
    sum += lane >= distance ? lower : 0;
  }
  int* per_warp = shared<PerWarp<int>>().values;
  if (lane == warp_size - 1) per_warp[thread_index() / warp_size] = sum;
  __syncthreads();
  Scan scan = {sum - value, 0};
  for (int warp = 0; warp < thread_count() / warp_size; ++warp) {
    scan.before += warp < thread_index() / warp_size ? per_warp[warp] : 0;
    scan.total += per_warp[warp];
  }
  __syncthreads();  // The next call writes the same memory.
  return scan;
}

/// True in the last of `blocks` blocks to get here, which may then read what the others wrote
/// (with __ldcg, past its own cache). No block waits for another, and the counter wraps to 0 for
/// the next launch. That saves the second kernel that a reduction over blocks would take.
__device__ inline bool arrives_last(unsigned* arrivals, int blocks) {
  __syncthreads();
  bool last = false;
  if (thread_index() == 0) {
    const unsigned others = blocks - 1;
    __threadfence();  // This block's writes are visible before its arrival is...
    last = atomicInc(arrivals, others) == others;
    __threadfence();  // ...and its reads come after the others' arrivals.
  }
  return __syncthreads_count(static_cast<int>(last)) != 0;
}

/// Sums each of `values` over the grid. It returns true in one thread, which holds the totals. The
/// rendezvous has `count` partials a block, and one arrival.
template <int count>
__device__ bool grid_sum(float (&values)[count], Rendezvous rendezvous) {
  for (float& value : values) value = block_reduce(value, Sum());
  if (block_count() == 1) return thread_index() == 0;

  if (thread_index() == 0) {
    for (int i = 0; i < count; ++i) rendezvous.partials[block_index() * count + i] = values[i];
  }
  if (!arrives_last(rendezvous.arrivals, block_count())) return false;
#pragma unroll
  for (int i = 0; i < count; ++i) {
    float sum = 0;
    for (int block = thread_index(); block < block_count(); block += thread_count()) {
      sum += __ldcg(&rendezvous.partials[block * count + i]);
    }
    values[i] = block_reduce(sum, Sum());
  }
  return thread_index() == 0;
}

}  // namespace qflint::kernels::cuda
