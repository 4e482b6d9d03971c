// What goes into product.h's products, and the epilogues that take their sums.
//
// An operand is a set of lines, each as long as the sum. `line(i)` and `step(k)` do the arithmetic
// that depends on one index, which the product then reuses, and `operand(line, step)` reads.
//
// For tensor cores, `quad(line, step)` reads that value and the next three along the operand's
// walk, in one instruction. `has_quad(i)` says if it can from index i, which is a multiple of 4.
// Bytes are always read one at a time.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kernels/cuda/threads.h"
#include "kernels/math/activation.h"
#include "kernels/ops/matrix.h"

namespace qflint::kernels::cuda {

/// Which way an operand's values lie together, and so which way neighbouring threads read it.
enum class Walk { steps, lines };

// An operand's Value is a float, or else a byte. That is scaled only as it enters shared memory:
// any arithmetic on a value would wait for it to arrive, and a fetch must not wait.
__device__ inline float scaled(float value) { return value; }
__device__ inline float scaled(unsigned byte) { return static_cast<float>(byte) * byte_scale; }

/// The rows of a matrix.
struct Rows {
  static constexpr Walk walk = Walk::steps;
  using Value = float;
  using Line = const float*;

  const float* data;
  std::ptrdiff_t stride;

  [[nodiscard]] __device__ Line line(int row) const { return data + row * stride; }
  [[nodiscard]] __device__ static int step(int column) { return column; }
  __device__ float operator()(Line row, int column) const { return __ldg(row + column); }

  [[nodiscard]] __device__ bool has_quad(int /*column*/) const {
    return aligned_for_quads(data, stride);
  }
  [[nodiscard]] __device__ static Quad quad(Line row, int column) {
    return read_quad(row + column);
  }
};

/// The columns of a matrix.
struct Columns {
  static constexpr Walk walk = Walk::lines;
  using Value = float;
  using Line = const float*;
  using Step = std::ptrdiff_t;

  const float* data;
  std::ptrdiff_t stride;

  [[nodiscard]] __device__ Line line(int column) const { return data + column; }
  [[nodiscard]] __device__ Step step(int row) const { return row * stride; }
  __device__ float operator()(Line column, Step row) const { return __ldg(column + row); }

  [[nodiscard]] __device__ bool has_quad(int /*column*/) const {
    return aligned_for_quads(data, stride);
  }
  [[nodiscard]] __device__ static Quad quad(Line column, Step row) {
    return read_quad(column + row);
  }
};

/// An operand's `lines`, and then a line of ones. A bias is the weight of an input that is always
/// 1, so this makes its gradient the last row of the weights' gradient.
template <class Operand>
struct WithOnes {
  static constexpr Walk walk = Operand::walk;
  using Value = typename Operand::Value;
  using Step = typename Operand::Step;
  struct Line {
    typename Operand::Line inner;
    bool ones;
  };

  Operand operand;
  int lines;

  [[nodiscard]] __device__ Line line(int i) const { return {operand.line(i), i == lines}; }
  [[nodiscard]] __device__ Step step(int k) const { return operand.step(k); }
  __device__ Value operator()(const Line& line, const Step& step) const {
    constexpr Value one = std::is_same_v<Value, float> ? 1 : 255;
    return line.ones ? one : operand(line.inner, step);
  }

  [[nodiscard]] __device__ bool has_quad(int i) const {
    static_assert(walk == Walk::lines);
    return i + 4 <= lines && operand.has_quad(i);
  }
  [[nodiscard]] __device__ Quad quad(const Line& line, const Step& step) const {
    return operand.quad(line.inner, step);
  }
};

/// y = f(sum + b)
struct StoreOutput {
  Matrix output;
  const float* bias;
  Activation activation;

  __device__ void operator()(int row, int column, float sum) const {
    output.row(row)[column] = activate(activation, sum + __ldg(bias + column));
  }
};

/// grad = sum * f'(z), given y = f(z).
struct StoreGrad {
  Matrix grad;
  Matrix y;
  Activation activation;

  __device__ void operator()(int row, int column, float sum) const {
    grad.row(row)[column] = back_through(activation, __ldg(y.row(row) + column), sum);
  }
};

/// For a product whose left operand is WithOnes.
struct StoreGradients {
  Matrix weight_gradient;
  float* bias_gradient;
  int inputs;

  __device__ void operator()(int row, int column, float sum) const {
    (row < inputs ? weight_gradient.row(row) : bias_gradient)[column] = sum;
  }
};

}  // namespace qflint::kernels::cuda
