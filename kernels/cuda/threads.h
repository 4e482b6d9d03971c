// A thread's indices, loops over the grid, and a block's shared memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/cuda/queue.h"

namespace qflint::kernels::cuda {

// Shared memory is declared through `shared` and `dynamic_shared`, so that the emulator can fill it
// with NaN.
#ifdef __CUDACC__
/// The block's one T, uninitialised.
template <class T>
__device__ T& shared() {
  __shared__ T storage;
  return storage;
}

/// The block's dynamic shared memory, of the launch's `shared_bytes`.
template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ float4 dynamic_storage[];
  return reinterpret_cast<T*>(dynamic_storage);
}

/// A pointer to shared memory, as the 32-bit address that PTX takes.
__device__ inline unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}
#else
using simt::dynamic_shared;
using simt::shared;
#endif

__device__ inline int thread_index() { return static_cast<int>(threadIdx.x); }
__device__ inline int thread_count() { return static_cast<int>(blockDim.x); }
__device__ inline int lane_index() { return thread_index() % warp_size; }
__device__ inline int block_index() { return static_cast<int>(blockIdx.x); }
__device__ inline int block_count() { return static_cast<int>(gridDim.x); }

/// Calls visit(i) for each i in [0, count), in a grid-stride loop.
template <class Visit>
__device__ void for_each_index(std::size_t count, Visit visit) {
  const std::size_t stride = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += stride) {
    visit(i);
  }
}

/// Likewise visit(row, column), for each element of a matrix.
template <class Visit>
__device__ void for_each_element(int rows, int columns, Visit visit) {
  for_each_index(static_cast<std::size_t>(rows) * columns, [&](std::size_t i) {
    const auto row = static_cast<int>(i / columns);
    visit(row, static_cast<int>(i - static_cast<std::size_t>(row) * columns));
  });
}

/// Likewise visit(row), in every lane of one warp for each row.
template <class Visit>
__device__ void for_each_warp_row(std::size_t rows, Visit visit) {
  for_each_index(rows * warp_size,
                 [&](std::size_t i) { visit(static_cast<std::ptrdiff_t>(i / warp_size)); });
}

/// Four floats that move in one instruction, and so must be aligned to 16 bytes.
struct alignas(16) Quad {
  float at[4];
};

__device__ inline Quad* quads(float* data) { return reinterpret_cast<Quad*>(data); }
__device__ inline const Quad* quads(const float* data) {
  return reinterpret_cast<const Quad*>(data);
}

/// Whether `data`, and every address a whole number of strides on, can start a Quad.
__device__ inline bool aligned_for_quads(const void* data, std::ptrdiff_t stride) {
  return reinterpret_cast<std::uintptr_t>(data) % sizeof(Quad) == 0 && stride % 4 == 0;
}

/// Loads a Quad through the read-only cache.
__device__ inline Quad read_quad(const float* data) {
  const float4 values = __ldg(reinterpret_cast<const float4*>(data));
  return {{values.x, values.y, values.z, values.w}};
}

}  // namespace qflint::kernels::cuda
