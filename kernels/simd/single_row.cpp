// With one example each weight is used once, so the cost is in reading them. After a ReLU about
// half of the inputs are zero, and their rows of weights are not read at all.
#include "kernels/simd/single_row.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/single_row.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

/// A run of a layer's inputs, less the zeros.
struct LiveInputs {
  static constexpr int span = 64;

  int count = 0;
  int index[span];
};

/// y = f(start + the live inputs' rows of weights), for `Vectors` vectors from `column` on.
template <int Vectors>
HWY_INLINE void add_rows(const DenseLayer& layer, const float* x, const LiveInputs& live,
                         const float* start, Activation f, int column) {
  const std::ptrdiff_t outputs = layer.outputs;
  const float* end = layer.weights + layer.inputs * outputs;
  Vector sums[Vectors];
  HWY_UNROLL(8)
  for (int v = 0; v < Vectors; ++v)
    sums[v] = load_first(start + column + v * lanes, Vectors > 1 ? lanes : outputs - column);
  for (int i = 0; i < live.count; ++i) {
    const Vector input = broadcast(x[live.index[i]]);
    const float* w = layer.weights + live.index[i] * outputs + column;
    HWY_UNROLL(8)
    for (int v = 0; v < Vectors; ++v) {
      sums[v] = hn::MulAdd(input, Vectors > 1 ? load(w + v * lanes) : load_before(w, end), sums[v]);
    }
  }
  HWY_UNROLL(8)
  for (int v = 0; v < Vectors; ++v) {
    store_first(f == Activation::relu ? relu(sums[v]) : sums[v],
                layer.output.data + column + v * lanes, Vectors > 1 ? lanes : outputs - column);
  }
}

void forward_layer(const DenseLayer& layer, const float* x) {
  float* y = layer.output.data;
  for (int first = 0; first < layer.inputs; first += LiveInputs::span) {
    const int last = std::min(first + LiveInputs::span, layer.inputs);
    LiveInputs live;  // NOLINT(*-member-init): only what is written is read.
    for (int i = first; i < last; ++i) {
      live.index[live.count] = i;
      live.count += x[i] != 0 ? 1 : 0;  // No branch, since none could be predicted.
    }
    const float* start = first == 0 ? layer.bias : y;
    const Activation f = last == layer.inputs ? layer.activation : Activation::identity;
    int column = 0;
    for (; column + 8 * lanes <= layer.outputs; column += 8 * lanes)
      add_rows<8>(layer, x, live, start, f, column);
    for (; column + 4 * lanes <= layer.outputs; column += 4 * lanes)
      add_rows<4>(layer, x, live, start, f, column);
    for (; column + 2 * lanes <= layer.outputs; column += 2 * lanes)
      add_rows<2>(layer, x, live, start, f, column);
    for (; column < layer.outputs; column += lanes) add_rows<1>(layer, x, live, start, f, column);
  }
  for (int i = 0; layer.activation == Activation::tanh && i < layer.outputs; i += lanes) {
    store_first(tanh(load_first(y + i, layer.outputs - i)), y + i, layer.outputs - i);
  }
}

void forward_layers(const DenseForward& op) {
  const float* x = op.input.data;
  for (const DenseLayer& layer : op.layers) {
    forward_layer(layer, x);
    x = layer.output.data;
  }
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(forward_layers);

void forward_single_row(const DenseForward& op) { HWY_DYNAMIC_DISPATCH(forward_layers)(op); }

}  // namespace qflint::kernels::simd
#endif
