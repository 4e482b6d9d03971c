#include "kernels/simd/lone_sums.h"

#include <algorithm>
#include <functional>

#include "kernels/simd/matmul.h"
#include "kernels/simd/single_row.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/lone_sums.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

/// Four accumulators read a cache line a cycle, which is all that the second-level cache delivers.
constexpr int strip_width = 4 * lanes * (lanes < 16 ? 2 : 1);

/// Copies B to strips of [depth][strip_width], which the processor can fetch ahead.
void copy_to_strips(const Matmul m, float* strips) {
  const float* end = m.b + m.depth * m.b_stride;
  for (int column = 0; column < m.columns; column += strip_width) {
    const int width = std::min(strip_width, m.columns - column);
    for (const float* row = m.b + column; row < end; row += m.b_stride) {
      for (int i = 0; i < width; i += lanes, strips += lanes)
        store(load_before(row + i, end), strips);
    }
  }
}

template <int Vectors>
HWY_INLINE void multiply_strip(const Matmul& m, const float* strip, std::ptrdiff_t pitch,
                               int column) {
  Vector sums[Vectors];
  for (int v = 0, at = column; v < Vectors; ++v, at += lanes)
    sums[v] = load_first(m.bias + at, m.columns - at);
  for (int k = 0; k < m.depth; ++k, strip += pitch) {
    HWY_UNROLL(8)
    for (int v = 0; v < Vectors; ++v)
      sums[v] = hn::MulAdd(broadcast(m.a[k]), load(strip + v * lanes), sums[v]);
  }
  for (int v = 0, at = column; v < Vectors; ++v, at += lanes)
    store_first(sums[v], m.c + at, m.columns - at);
}

/// c = bias + a B, for an A of one row.
void multiply_strips(const Matmul m, const float* strips, bool backwards) {
  const int count = divide_up(m.columns, strip_width);
  for (int i = 0; i < count; ++i) {
    const int column = (backwards ? count - 1 - i : i) * strip_width;
    const int pitch = round_up(std::min(strip_width, m.columns - column), lanes);
    const float* strip = strips + std::ptrdiff_t{column} * m.depth;
    if (pitch == strip_width) {
      multiply_strip<strip_width / lanes>(m, strip, pitch, column);
    } else {
      for (int at = 0; at < pitch; at += lanes)
        multiply_strip<1>(m, strip + at, pitch, column + at);
    }
  }
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {
namespace {

HWY_EXPORT(copy_to_strips);
HWY_EXPORT(multiply_strips);

constexpr int steps_at_once = 32;
/// Copying W_h, the rows of W that multiply h, into strips takes as long as a few steps.
constexpr int fewest_for_strips = 8;

void multiply_row(const float* x, int inputs, int outputs, const float* w, const float* start,
                  float* z) {
  const DenseLayer layer = {inputs, outputs, Activation::identity, w, start, {z, 0}};
  forward_single_row({{&layer, 1}, {const_cast<float*>(x), 0}, 1});
}

}  // namespace

LoneSums::LoneSums(Arena& arena, const RecurrentForward& op) : op_(op) {
  if (op.sentences.rows != 1) return;
  bias_ = arena.take<float>(gates_);
  of_inputs_ = arena.take<float>(steps_at_once * gates_);
  packed_ = arena.take<float>(packed_bytes / sizeof(float));
  if (op.sentences.steps >= fewest_for_strips)
    strips_ = arena.take<float>(shape_.units * round_up(gates_, 16));
}

void LoneSums::find(int t, int length, const float* h, float* z) const {
  if (t % steps_at_once == 0) take_inputs(t, std::min(steps_at_once, length - t));
  const float* start = of_inputs_ + t % steps_at_once * gates_;
  if (shape_.is_gru()) {
    z = std::copy_n(start, gates_, z);
    start = weights(shape_.joined() - 1);
  }
  const float* w = weights(shape_.hidden_at());
  if (t == 0 || length < fewest_for_strips)
    return multiply_row(h, shape_.units, shape_.gates(), w, start, z);

  const Matmul step = {.rows = 1,
                       .columns = shape_.gates(),
                       .depth = shape_.units,
                       .a = h,
                       .a_rows = {},
                       .a_depth = {},
                       .b = w,
                       .b_stride = gates_,
                       .c = z,
                       .c_rows = {},
                       .bias = start};
  if (t == 1) HWY_DYNAMIC_DISPATCH(copy_to_strips)(step, strips_);
  // The direction alternates, so each step starts on what the last left in the first-level cache.
  HWY_DYNAMIC_DISPATCH(multiply_strips)(step, strips_, t % 2 == 1);
}

void LoneSums::take_inputs(std::ptrdiff_t first, int count) const {
  const float* bias = weights(shape_.bias_at());
  if (!shape_.is_gru()) {
    std::transform(bias, bias + gates_, bias + gates_, bias_, std::plus());
    bias = bias_;
  }
  const float* x = op_.input + first * shape_.inputs;
  if (count == 1)
    return multiply_row(x, shape_.inputs, shape_.gates(), weights(0), bias, of_inputs_);
  multiply({.rows = count,
            .columns = shape_.gates(),
            .depth = shape_.inputs,
            .a = x,
            .a_rows = {shape_.inputs},
            .a_depth = {1},
            .b = weights(0),
            .b_stride = gates_,
            .c = of_inputs_,
            .c_rows = {gates_},
            .start = Matmul::Start::bias,
            .bias = bias},
           packed_);
}

}  // namespace qflint::kernels::simd
#endif
