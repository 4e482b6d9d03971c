// With one example each weight is used once, so the cost is in reading them. After a ReLU about
// half of the inputs are zero, and their rows of weights are not read at all.
#include "kernels/simd/single_row.h"

#include "kernels/simd/prefetch.h"

#include <algorithm>
#include <bit>

#include "kernels/ops/quantised.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/single_row.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

/// y = f(start + x W), where f is applied only if is_cheap(f).
template <class Weight>
struct RowMatmul {
  int inputs;
  int outputs;
  const float* x;
  const Weight* weights;
  std::ptrdiff_t stride;
  const float* start;
  Activation f;
  float* y;
};

/// Inputs are processed in spans of 64, so that one 64-bit mask marks the non-zero ones.
constexpr int span = 64;
/// The most vectors of sums at once: enough to keep two FMA units with a latency of 4 cycles busy.
constexpr int widest = 8;
/// A larger weight matrix comes from beyond the core's own caches. The hardware prefetcher cannot
/// guess which rows will be skipped, so the others are prefetched explicitly.
constexpr std::ptrdiff_t far_bytes = 512 << 10;

/// `end` is null if a whole vector can safely be read. Quantised weights are padded so that one
/// always can.
HWY_INLINE Vector load_weights(const float* weights, const float* end) {
  return end == nullptr ? load(weights) : load_before(weights, end);
}
HWY_INLINE Vector load_weights(const std::int8_t* levels, const std::int8_t* /*end*/) {
  const hn::Rebind<std::int8_t, Floats> narrow;
  const hn::RebindToSigned<Floats> wide;
  return hn::ConvertTo(floats, hn::PromoteTo(wide, hn::LoadU(narrow, levels)));
}

struct Span {
  int first;
  std::uint64_t live;
  std::uint64_t ahead;  ///< The rows of the next span to prefetch meanwhile.
  int alike;            ///< How many consecutive spans have this mask, counting this one.
};

/// Adds a span's rows of weights, for `Vectors` vectors from `column` on. The last may be partial.
template <int Vectors, class Weight>
void add_rows(const RowMatmul<Weight>& m, const Span& inputs, int column) {
  const auto width = [&](int v) {
    return v + 1 < Vectors ? lanes : m.outputs - column - v * lanes;
  };
  const std::ptrdiff_t stride = m.stride;
  const Weight* end = m.weights + m.inputs * stride;
  const Weight* weights = m.weights + inputs.first * stride + column;
  const float* x = m.x + inputs.first;
  Vector sums[Vectors];
  HWY_UNROLL(8)
  for (int v = 0; v < Vectors; ++v) sums[v] = load_first(m.start + column + v * lanes, width(v));
  for (int left = inputs.alike; left > 0; --left, x += span, weights += span * stride) {
    for (std::uint64_t live = inputs.live, ahead = inputs.ahead; live != 0; live &= live - 1) {
      if (ahead != 0) {
        const Weight* later = weights + (span + std::countr_zero(ahead)) * stride;
        for (int i = 0; i < Vectors * lanes; i += 64 / sizeof(Weight)) prefetch_to_l2(later + i);
        ahead &= ahead - 1;
      }
      const std::ptrdiff_t row = std::countr_zero(live);
      const Vector input = broadcast(x[row]);
      HWY_UNROLL(8)
      for (int v = 0; v < Vectors; ++v) {
        const Vector w =
            load_weights(weights + row * stride + v * lanes, v + 1 < Vectors ? nullptr : end);
        sums[v] = hn::MulAdd(input, w, sums[v]);
      }
    }
  }
  HWY_UNROLL(8)
  for (int v = 0; v < Vectors; ++v) {
    store_first(at_least(sums[v], floor_of(m.f == Activation::relu)), m.y + column + v * lanes,
                width(v));
  }
}

template <class Weight>
void multiply_row(RowMatmul<Weight> m) {
  static constexpr void (*by_width[widest])(const RowMatmul<Weight>&, const Span&, int) = {
      add_rows<1>, add_rows<2>, add_rows<3>, add_rows<4>,
      add_rows<5>, add_rows<6>, add_rows<7>, add_rows<8>};
  const bool far = m.inputs * m.stride * std::ptrdiff_t{sizeof(Weight)} > far_bytes;
  const Activation f = m.f;
  std::uint64_t live = nonzeros(m.x, 0, m.inputs);
  for (int first = 0, after = span; first < m.inputs; first = after, after += span) {
    std::uint64_t next = nonzeros(m.x, after, m.inputs);
    // Spans with no zero, as after a tanh or an ELU, are joined: the sums stay in registers.
    for (; !far && (live & next) == ~0ULL; next = nonzeros(m.x, after, m.inputs)) after += span;
    const Span rows = {first, live, far ? next : 0, (after - first) / span};
    m.f = after >= m.inputs ? f : Activation::identity;
    for (int column = 0, left = (m.outputs - 1) / lanes + 1; left > 0;) {
      // The last two blocks are split evenly, since a narrow one would stall on FMA latency.
      const int vectors = left <= widest ? left : std::min(left / 2, widest);
      by_width[vectors - 1](m, rows, column);
      column += vectors * lanes;
      left -= vectors;
    }
    m.start = m.y;
    live = next;
  }
}

/// For outputs that fit in one vector, as a head's do. A single accumulator would lose more to FMA
/// latency than skipping zeros could save, so this uses four and skips nothing.
void multiply_narrow(const DenseLayer& layer, const float* x) {
  const std::ptrdiff_t outputs = layer.outputs;
  const float* w = layer.weights;
  const float* const end = w + layer.inputs * outputs;
  Vector sums[4] = {load_first(layer.bias, outputs), zero(), zero(), zero()};
  for (; end - w >= 3 * outputs + lanes; w += 4 * outputs, x += 4) {
    HWY_UNROLL(4)
    for (int i = 0; i < 4; ++i)
      sums[i] = hn::MulAdd(broadcast(x[i]), load(w + i * outputs), sums[i]);
  }
  for (; w < end; w += outputs) sums[0] = hn::MulAdd(broadcast(*x++), load_before(w, end), sums[0]);
  const Vector z = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  store_first(at_least(z, floor_of(layer.activation == Activation::relu)), layer.output.data,
              outputs);
}

void forward_layers(const DenseForward& op) {
  const float* x = op.input.data;
  for (const DenseLayer& layer : op.layers) {
    float* y = layer.output.data;
    if (layer.outputs <= lanes) {
      multiply_narrow(layer, x);
    } else {
      multiply_row<float>({layer.inputs, layer.outputs, x, layer.weights, layer.outputs, layer.bias,
                           layer.activation, y});
    }
    for (int i = 0; !is_cheap(layer.activation) && i < layer.outputs; i += lanes) {
      store_first(activate_compactly(layer.activation, load_first(y + i, layer.outputs - i)), y + i,
                  layer.outputs - i);
    }
    x = y;
  }
}

void forward_quantised(const QuantisedDense& op) {
  float* y = op.output;
  std::fill_n(y, op.outputs, 0.0F);
  multiply_row<std::int8_t>({op.inputs, op.outputs, op.input, op.weights.values,
                             padded_outputs(op.outputs), y, Activation::identity, y});
  for (int i = 0; i < op.outputs; i += lanes) {
    const Vector z = hn::MulAdd(load_first(y + i, op.outputs - i), load(op.weights.scales + i),
                                load(op.weights.bias + i));
    store_first(activate_compactly(op.activation, z), y + i, op.outputs - i);
  }
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(forward_layers);
HWY_EXPORT(forward_quantised);

void forward_single_row(const DenseForward& op) { HWY_DYNAMIC_DISPATCH(forward_layers)(op); }
void run(const QuantisedDense& op) { HWY_DYNAMIC_DISPATCH(forward_quantised)(op); }

}  // namespace qflint::kernels::simd
#endif
