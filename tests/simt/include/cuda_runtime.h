// Stands in for NVIDIA's cuda_runtime.h, so that the host compiler can build a .cu file. Types and
// host functions are declared by the real cuda_runtime_api.h. This adds what nvcc would.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <type_traits>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the names are CUDA's.
#undef __shared__
#define __shared__ static_assert(false, "use shared<T>() or dynamic_shared<T>()");
#undef __launch_bounds__
#define __launch_bounds__(...)

extern uint3 threadIdx;
extern uint3 blockIdx;
extern dim3 blockDim;
extern dim3 gridDim;

namespace simt {

cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel, const char* type,
                   std::size_t parameter_bytes, std::function<void()> thread);

/// Waits for the block at the barrier on `line`, and counts the votes.
int block_barrier(int line, bool vote);
/// Waits for the warp, and returns what lane `source` offered.
std::uint64_t exchange(unsigned mask, std::uint64_t offer, unsigned source);
/// Waits for the warp, and gives a bit for each lane's vote.
unsigned ballot(unsigned mask, bool vote);
unsigned lane();
/// Stops the launch. This thread is never resumed.
void raise(const char* fault);

template <class T>
T read(const T* address) {
  if (sizeof(T) > sizeof(float) && reinterpret_cast<std::uintptr_t>(address) % sizeof(T) != 0) {
    raise("a vector is not aligned to its size");
  }
  return *address;
}

/// The destination is NaN until this thread waits, and only then is the source read.
void copy_async(float* to, const float* from, int bytes, bool present);
void wait_for_copies();

void* static_shared_memory(const void* key, std::size_t bytes);
void* dynamic_shared_memory();

template <class T>
T& shared() {
  static char key = 0;
  return *static_cast<T*>(static_shared_memory(&key, sizeof(T)));
}

template <class T>
T* dynamic_shared() {
  return static_cast<T*>(dynamic_shared_memory());
}

template <class T>
T shuffle(unsigned mask, T value, unsigned source) {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= sizeof(std::uint64_t));
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  bits = exchange(mask, bits, source % 32);
  std::memcpy(&value, &bits, sizeof(T));
  return value;
}

}  // namespace simt

/// The arguments are copied now, as a real launch copies them.
template <class... Parameters>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               std::type_identity_t<Parameters>... arguments) {
  static_assert((std::is_trivially_copyable_v<Parameters> && ...));
  return simt::launch(*config, reinterpret_cast<const void*>(kernel), __PRETTY_FUNCTION__,
                      (sizeof(Parameters) + ... + 0), [=] { kernel(arguments...); });
}

inline void __syncthreads(int line = __builtin_LINE()) { simt::block_barrier(line, false); }
inline int __syncthreads_count(int vote, int line = __builtin_LINE()) {
  return simt::block_barrier(line, vote != 0);
}

template <class T>
T __shfl_sync(unsigned mask, T value, int source) {
  return simt::shuffle(mask, value, source);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
  return simt::shuffle(mask, value, simt::lane() ^ distance);
}

inline unsigned __ballot_sync(unsigned mask, int vote) { return simt::ballot(mask, vote != 0); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }

/// Blocks run one after another, so there is nothing to order.
inline void __threadfence() {}

unsigned atomicInc(unsigned* counter, unsigned limit);

template <class T>
T __ldg(const T* address) {
  return simt::read(address);
}
template <class T>
T __ldcg(const T* address) {
  return simt::read(address);
}

inline unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned>(std::uint64_t{a} * b >> 32);
}
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
