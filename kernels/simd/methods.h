// Chooses how each matmul is done, and shares it among threads. Each method has a cost: an estimate
// of its time as a fraction of the fp32 tile's, from the shape and a sample of the operands.
#pragma once

#include <cstddef>

#include "kernels/simd/kernels.h"
#include "kernels/simd/matmul.h"
#include "kernels/simd/sparse.h"

namespace qflint::kernels::simd {

bool is_bf16_forced();

/// Matmuls with their operands rounded to bf16. Each thread has its own.
class RoundedMatmul {
 public:
  virtual ~RoundedMatmul() = default;

  /// With the environment variable QFLINT_EMULATE_BF16 set, every matmul that it can do costs 0, so
  /// that tests reach this code.
  [[nodiscard]] double cost(const Matmul& matmul) const {
    return matmul.depth < 16 ? impossible_cost : takes_all_ ? 0 : estimate(matmul);
  }
  /// Makes room for an A that is read through tables, and spans this many floats.
  virtual void reserve(std::size_t /*image_floats*/) {}

  /// These three are like the functions of the same names in matmul.h.
  virtual void multiply(const Matmul& matmul, float* packed) = 0;
  virtual void pack_panels(const Matmul& matmul, float* panels) = 0;
  virtual void multiply_panels(const Matmul& matmul, const float* panels) = 0;

  /// For measuring the peak: runs only its multiply-add instruction for a moment, and returns the
  /// floating-point operations done.
  virtual double spin() = 0;

 private:
  [[nodiscard]] virtual double estimate(const Matmul& matmul) const = 0;

  bool takes_all_ = is_bf16_forced();
};

enum class Method { tile, thin, sparse_a, sparse_b, rounded };

/// The cheapest method. It is chosen for a whole matmul, so that threads cannot change the result.
Method choose_method(const Cores& cores, const Matmul& matmul);

/// The scratch that each thread needs for any method.
inline constexpr std::size_t method_bytes = packed_bytes + sparse_b_floats * sizeof(float);

/// Runs the matmul by the given method, on this thread.
void multiply(const Cores& cores, int thread, Method method, const Matmul& matmul, float* scratch);

/// Runs the matmul by the cheapest method, on as many threads as its size justifies.
void multiply(const Cores& cores, const Matmul& matmul);

}  // namespace qflint::kernels::simd
