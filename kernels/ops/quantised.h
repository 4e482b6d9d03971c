// Layers whose weights have 8 bits, for one example. Each output has a scale of its own:
//
//   W[input][output] = level[input][output] * scale[output]          -127 <= level <= 127
//
// A dense layer uses each weight once, so all that it gains is a quarter of the reading, and its
// input stays as it is. A convolution is bound by arithmetic, so its input is rounded too, to
// levels that span that very input, and its sums are integers:
//
//   x = (level - zero) * step                                        0 <= level <= 127
//   z = (sum of input level * weight level - zero * sum of weight levels) * step * scale + b
//
// With 7 bits of input, two products add up within the 16 bits that x86 gives them.
//
// Only a policy runs these, and only on the CPU, so they are functions and not Operations.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "kernels/math/round.h"
#include "kernels/ops/convolution.h"
#include "kernels/processor.h"

namespace qflint::kernels {

inline constexpr int max_quantised = 127;

struct QuantisedWeights {
  const std::int8_t* values;
  const float* scales;  ///< These three are [padded_outputs].
  const float* bias;
  const std::int32_t* totals;  ///< The sum of each output's levels.
  Amx amx = Amx::absent;       ///< Whether a convolution may use it.
};

/// Outputs are padded with zeros to fill the widest vector.
constexpr std::ptrdiff_t padded_outputs(int outputs) { return round_up(outputs, 16); }

struct QuantisedDense {
  int inputs;
  int outputs;
  Activation activation;
  QuantisedWeights weights;
  const float* input;
  float* output;

  /// Where a weight is among the levels.
  [[nodiscard]] std::ptrdiff_t place(int from, int to) const {
    return from * padded_outputs(outputs) + to;
  }
};

/// An integer dot product takes four adjacent bytes. A row of the kernel on one plane is a run of
/// adjacent inputs, which is cut into such quads. The levels are [quad][padded filter][4].
struct QuantisedConvolution {
  ConvolutionShape shape;
  Activation activation;
  QuantisedWeights weights;
  const void* input;
  ElementType input_type;
  float* output;

  [[nodiscard]] int quads_in_a_run() const {
    return divide_up(shape.kernel_width * shape.channels, 4);
  }
  [[nodiscard]] int quads() const { return shape.planes * shape.kernel_height * quads_in_a_run(); }
  /// Quads of zeros follow, since AMX reads 16 at a time.
  [[nodiscard]] int padded_quads() const { return round_up(quads(), 16); }
  /// Its input is unfolded 32 pixels at a time, with a cache line to spare after each.
  [[nodiscard]] std::size_t unfolded_quads() const {
    return std::size_t{32} * (padded_quads() + 16);
  }

  /// Where W[y][x][d][filter] is among the levels.
  [[nodiscard]] std::ptrdiff_t place(int y, int x, int d, int filter) const {
    const int run = d / shape.channels * shape.kernel_height + y;
    const int along = x * shape.channels + d % shape.channels;
    const int quad = run * quads_in_a_run() + along / 4;
    return (quad * padded_outputs(shape.filters) + filter) * 4 + along % 4;
  }
};

/// How a convolution's input is rounded.
struct Quantiser {
  float step;
  float per_unit;  ///< 1 / step.
  int zero;

  /// For floats from `low` to `high`, a range that holds 0: padding has to be exact.
  static Quantiser spanning(float low, float high) {
    const float size = std::max((high - low) / max_quantised, 1e-30F);
    const float below = -low / size;
    return {size, 1 / size,
            below < max_quantised ? static_cast<int>(std::lrint(below)) : max_quantised};
  }
  static Quantiser of_bytes() { return {2.0F / 255, 255 / 2.0F, 0}; }

  [[nodiscard]] int of(float x) const {
    return std::clamp(static_cast<int>(std::lrint(x * per_unit)) + zero, 0, max_quantised);
  }
  static int of(std::uint8_t byte) { return std::min((byte + 1) / 2, max_quantised); }
};

namespace eigen {
void run(const QuantisedDense& op);
void run(const QuantisedConvolution& op);
}  // namespace eigen

namespace simd {
void run(const QuantisedDense& op);
void run(const QuantisedConvolution& op, std::byte* scratch);
/// Asks for AMX only if a convolution of this shape would gain by it.
Amx request_amx_for(const QuantisedConvolution& op);
std::size_t scratch_bytes_for(const QuantisedConvolution& op);
}  // namespace simd

}  // namespace qflint::kernels
