// Layers with int8 weights, for one example. With q for a quantised value, and a scale per output:
//
//   W[input][output] = q_w[input][output] * scale[output]            -127 <= q_w <= 127
//
// A dense layer uses each weight once, so it gains only by reading a quarter of the bytes, and its
// input stays in floats. A convolution is compute-bound, so its input is quantised too, over that
// input's own range (dynamic quantisation), and it accumulates in integers:
//
//   x = (q_x - zero) * step                                          0 <= q_x <= 127
//   z = (sum of q_x * q_w - zero * sum of q_w) * step * scale + b
//
// With 7-bit inputs, the sum of two products fits the 16-bit intermediate that x86 uses.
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
  const std::int32_t* totals;  ///< The sum of each output's quantised weights.
  Amx amx = Amx::absent;       ///< Whether a convolution may use AMX.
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

  /// The index of W[from][to] in `weights.values`.
  [[nodiscard]] std::ptrdiff_t place(int from, int to) const {
    return from * padded_outputs(outputs) + to;
  }
};

/// An integer dot-product instruction takes a quad: four adjacent bytes. One kernel row on one
/// plane covers a run of adjacent inputs, which is split into quads. The quantised weights are
/// [quad][padded filter][4].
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
  /// The size of the im2col buffer: 32 pixels at a time, with a spare cache line after each.
  [[nodiscard]] std::size_t unfolded_quads() const {
    return std::size_t{32} * (padded_quads() + 16);
  }

  /// The index of W[y][x][d][filter] in `weights.values`.
  [[nodiscard]] std::ptrdiff_t place(int y, int x, int d, int filter) const {
    const int run = d / shape.channels * shape.kernel_height + y;
    const int along = x * shape.channels + d % shape.channels;
    const int quad = run * quads_in_a_run() + along / 4;
    return (quad * padded_outputs(shape.filters) + filter) * 4 + along % 4;
  }
};

/// The scale and zero point with which a convolution's input is quantised.
struct Quantiser {
  float step;
  float per_unit;  ///< 1 / step.
  int zero;

  /// For floats from `low` to `high`. The range must include 0, so that padding is exact.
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
/// Requests AMX only if it would speed up a convolution of this shape.
Amx request_amx_for(const QuantisedConvolution& op);
std::size_t scratch_bytes_for(const QuantisedConvolution& op);
}  // namespace simd

}  // namespace qflint::kernels
