// What goes into matmul.h's matmuls, and the epilogues that take their sums.
//
// An operand is a set of lines, each as long as the sum: the left one has a line for each row of
// the result, and the right one for each column. A step is an index k of the sum. `line(i)` and
// `step(k)` do the arithmetic that depends on one index, which the matmul then reuses, and
// `at(line, step)` locates a value.
//
// `has_quads(lines, steps)` says whether its values come in fours along its walk, so that one
// address serves them all. Four floats are then aligned, and are read in one instruction.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kernels/cuda/threads.h"
#include "kernels/math/activation.h"
#include "kernels/ops/matrix.h"

namespace qflint::kernels::cuda {

/// The direction in which an operand is contiguous, and so in which neighbouring threads read it.
enum class Walk { steps, lines };

/// The factor by which an element is scaled: 1 / 255 for a byte.
template <class Element>
inline constexpr float scale_of = std::is_same_v<Element, float> ? 1 : byte_scale;

template <class Element>
struct Source {
  const Element* address;
  bool present = true;  ///< If not, the value is 0, and the address must not be read.
  unsigned gap = 1;     ///< For bytes: the distance between the four of a quad.
  unsigned filler = 0;  ///< For bytes: the value in place of 0 if it is not present.
};

/// The rows of a matrix.
struct Rows {
  static constexpr Walk walk = Walk::steps;
  using Element = float;
  using Line = const float*;

  const float* data;
  std::ptrdiff_t stride;

  [[nodiscard]] __device__ Line line(int row) const { return data + row * stride; }
  [[nodiscard]] __device__ static int step(int column) { return column; }
  [[nodiscard]] __device__ static Source<float> at(Line row, int column) { return {row + column}; }
  [[nodiscard]] __device__ bool has_quads(int /*rows*/, int columns) const {
    return columns % 4 == 0 && aligned_for_quads(data, stride);
  }
};

/// The columns of a matrix.
struct Columns {
  static constexpr Walk walk = Walk::lines;
  using Element = float;
  using Line = const float*;
  using Step = std::size_t;  ///< In bytes, so that an address is one multiply-add.

  const float* data;
  int stride;

  [[nodiscard]] __device__ Line line(int column) const { return data + column; }
  [[nodiscard]] __device__ Step step(int row) const {
    return Step{4U * stride} * static_cast<unsigned>(row);
  }
  [[nodiscard]] __device__ static Source<float> at(Line column, Step row) {
    return {reinterpret_cast<const float*>(reinterpret_cast<const char*>(column) + row)};
  }
  [[nodiscard]] __device__ bool has_quads(int columns, int /*rows*/) const {
    return columns % 4 == 0 && aligned_for_quads(data, stride);
  }
};

/// An operand's `lines`, and then a line of ones. A bias is the weight of an input that is always
/// 1, so this makes its gradient the last row of the weights' gradient.
template <class Operand>
struct WithOnes {
  static_assert(Operand::walk == Walk::lines);
  static constexpr Walk walk = Walk::lines;
  using Element = typename Operand::Element;
  using Step = typename Operand::Step;
  struct Line {
    typename Operand::Line inner;
    bool ones;
  };

  Operand operand;
  int lines;

  [[nodiscard]] __device__ Line line(int i) const { return {operand.line(i), i == lines}; }
  [[nodiscard]] __device__ Step step(int k) const { return operand.step(k); }
  [[nodiscard]] __device__ Source<Element> at(const Line& line, const Step& step) const {
    const Source<Element> source = operand.at(line.inner, step);
    if constexpr (std::is_same_v<Element, float>) {  // An async copy can fill in only zeros.
      alignas(16) static const float ones[4] = {1, 1, 1, 1};
      return {line.ones ? ones : source.address, line.ones || source.present};
    } else {
      return {source.address, !line.ones && source.present, source.gap, line.ones ? 255U : 0U};
    }
  }
  [[nodiscard]] __device__ bool has_quads(int /*lines*/, int steps) const {
    return operand.has_quads(lines, steps);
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

/// For a matmul whose left operand is WithOnes.
struct StoreGradients {
  Matrix weight_gradient;
  float* bias_gradient;
  int inputs;

  __device__ void operator()(int row, int column, float sum) const {
    (row < inputs ? weight_gradient.row(row) : bias_gradient)[column] = sum;
  }
};

}  // namespace qflint::kernels::cuda
