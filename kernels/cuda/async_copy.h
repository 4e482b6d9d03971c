// Copies from global to shared memory that pass through no register, and so let a thread compute
// while they travel. Before sm_80 there are none.
#pragma once

#include "kernels/cuda/threads.h"

namespace qflint::kernels::cuda {

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
inline constexpr bool has_async_copies = false;
#else
inline constexpr bool has_async_copies = true;
#endif

/// Starts to copy one float, or four aligned ones. If `present` is false, nothing is read, and
/// zeros are written. The destination is undefined until wait_for_copies.
template <int floats>
__device__ __forceinline__ void copy_async(float* to, const float* from, bool present) {
  constexpr int bytes = floats * sizeof(float);
#if !defined(__CUDACC__)
  simt::copy_async(to, from, bytes, present);
#elif __CUDA_ARCH__ >= 800
  // `ca` keeps the line in L1, where overlapping patches find it again.
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared_address(to)),
               "l"(__cvta_generic_to_global(from)), "n"(bytes), "r"(present ? bytes : 0)
               : "memory");
#else
  if (bytes > 0) __trap();
#endif
}

/// Waits for this thread's own copies. Reading another thread's needs a barrier afterwards.
__device__ __forceinline__ void wait_for_copies() {
#if !defined(__CUDACC__)
  simt::wait_for_copies();
#elif __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace qflint::kernels::cuda
