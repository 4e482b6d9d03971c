// The two formats that tensor cores multiply. Both have a float's range, and their sums are floats.
//
//   TF32   11 significant bits, in 4 bytes    a warp multiplies 16 x 8 by 8 x 16
//   bf16    8 significant bits, in 2 bytes    a warp multiplies 16 x 16 by 16 x 16
#pragma once

#include <mma.h>

#include <cstring>
#include <type_traits>

#include "kernels/cuda/operands.h"
#include "qflint/settings.hpp"

// Before sm_80, mma.h has neither. The host never launches such code: see Gpu::precision.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
#define QFLINT_TENSOR_CORES
#endif

namespace qflint::kernels::cuda::matmul {

template <Precision precision>
struct TensorFormat;

#ifdef QFLINT_TENSOR_CORES
namespace wmma = nvcuda::wmma;

/// Whatever its width, a panel is kept in rows of 32, so that its pitch is a constant. The right
/// half of a wide row goes 36 rows down, where it has other banks than the left. The padding puts
/// the rows of one fragment in different banks, and wmma needs it to be a multiple of 16 bytes.
template <class Format>
struct PaddedPanel {
  __device__ static constexpr int offset(int row, int column, int /*width*/, Walk walk) {
    return (row + (column >> 5) * 36) * Format::pitch(walk) + (column & 31);
  }
};

template <>
struct TensorFormat<Precision::tf32> : PaddedPanel<TensorFormat<Precision::tf32>> {
  using Factor = wmma::precision::tf32;
  using Element = float;
  static constexpr int depth = 8;

  /// A warp reads 8 lines at 4 steps at once.
  __device__ static constexpr int pitch(Walk walk) { return walk == Walk::steps ? 36 : 40; }

  /// Rounds to nearest. The hardware would truncate, and so shrink every product.
  __device__ static void store(Element* to, const Quad& values) {
    Quad rounded;
#pragma unroll
    for (int i = 0; i < 4; ++i) rounded.at[i] = wmma::__float_to_tf32(values.at[i]);
    *quads(to) = rounded;
  }
};

template <>
struct TensorFormat<Precision::bf16> : PaddedPanel<TensorFormat<Precision::bf16>> {
  using Factor = __nv_bfloat16;
  using Element = __nv_bfloat16;
  static constexpr int depth = 16;

  __device__ static constexpr int pitch(Walk /*walk*/) { return 40; }

  __device__ static void store(Element* to, const Quad& values) {
    const auto pair = [&](int first) {
      const __nv_bfloat162_raw both = __floats2bfloat162_rn(values.at[first], values.at[first + 1]);
      return both.x | unsigned{both.y} << 16;
    };
    const uint2 pairs = {pair(0), pair(2)};
    *reinterpret_cast<uint2*>(to) = pairs;
  }
};

#ifdef __CUDACC__
#define QFLINT_LOAD_FACTOR(form, type)                                          \
  asm volatile("wmma.load." form ".shared." type " {%0, %1, %2, %3}, [%4], %5;" \
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3]) \
               : "r"(shared_address(matrix)), "r"(pitch)                        \
               : "memory")
#define QFLINT_LOAD_IN_FORMAT(form)                \
  if constexpr (depth == 8) {                      \
    QFLINT_LOAD_FACTOR(form ".m16n16k8", "tf32");  \
  } else {                                         \
    QFLINT_LOAD_FACTOR(form ".m16n16k16", "bf16"); \
  }
#endif

/// wmma::load_matrix_sync, from shared memory. For these formats nvcc 13 forgets which memory it
/// is, and reads a fragment in several generic loads. PTX that names it gets one LDSM.
template <class Use, int depth, class Factor, class Layout, class Element>
__device__ __forceinline__ void load_factor(wmma::fragment<Use, 16, 16, depth, Factor, Layout>& to,
                                            const Element* matrix, int pitch) {
#ifdef __CUDACC__
  constexpr bool left = std::is_same_v<Use, wmma::matrix_a>;
  constexpr bool by_rows = std::is_same_v<Layout, wmma::row_major>;
  unsigned words[4];
  static_assert(sizeof(words) == sizeof(to.x));
  if constexpr (left && by_rows) {
    QFLINT_LOAD_IN_FORMAT("a.sync.aligned.row")
  } else if constexpr (left) {
    QFLINT_LOAD_IN_FORMAT("a.sync.aligned.col")
  } else if constexpr (by_rows) {
    QFLINT_LOAD_IN_FORMAT("b.sync.aligned.row")
  } else {
    QFLINT_LOAD_IN_FORMAT("b.sync.aligned.col")
  }
  memcpy(static_cast<void*>(to.x), words, sizeof(words));
#else
  wmma::load_matrix_sync(to, matrix, pitch);
#endif
}
#undef QFLINT_LOAD_IN_FORMAT
#undef QFLINT_LOAD_FACTOR
#endif

}  // namespace qflint::kernels::cuda::matmul
