// A row needs two sums across the lanes, and then a square root and a division. So rows go by in
// blocks of a vector's width: their sums are folded together, and one root serves them all.
#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/layer_norm.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

/// A number for each row of a block.
struct PerRow {
  HWY_ALIGN float at[lanes];
};

/// Lane r is the mean of row r, which is the sum of the lanes of sums[r], over `width`.
HWY_INLINE Vector means_of(Vector (&sums)[lanes], int width) {
  for (int count = lanes / 2; count > 0; count /= 2) {
    for (int i = 0; i < count; ++i) sums[i] = fold(sums[2 * i], sums[2 * i + 1]);
  }
  return sums[0] / broadcast(static_cast<float>(width));
}

/// Calls visit(column, count) for each vector of a row. Only the last may be ragged.
template <class Visit>
HWY_INLINE void along(int width, const Visit& visit) {
  int column = 0;
  for (; column + lanes <= width; column += lanes) visit(column, int{lanes});
  if (column < width) visit(column, width - column);
}

/// x - x[0] - mean, and zero past the row's end.
HWY_INLINE Vector centred(const float* x, int column, int count, float mean) {
  const Vector values = load_first(x + column, count) - broadcast(x[0]) - broadcast(mean);
  return count < lanes ? hn::IfThenElseZero(hn::FirstN(floats, count), values) : values;
}

HWY_FLATTEN void normalise_rows(const LayerNormForward op, std::ptrdiff_t begin,
                                std::ptrdiff_t end) {
  for (std::ptrdiff_t first = begin; first < end; first += lanes) {
    const int rows = static_cast<int>(std::min(lanes, end - first));
    const float* input = op.input + first * op.width;
    const auto mean_over_rows = [&](const auto& term) HWY_ATTR {
      Vector sums[lanes];
      for (int r = 0; r < lanes; ++r) {
        Vector sum = zero();
        along(r < rows ? op.width : 0,
              [&](int column, int count) HWY_ATTR { sum += term(r, column, count); });
        sums[r] = sum;
      }
      return means_of(sums, op.width);
    };
    PerRow means;
    PerRow scales;
    store(mean_over_rows([&](int r, int column, int count)
                             HWY_ATTR { return centred(input + r * op.width, column, count, 0); }),
          means.at);
    const Vector variance = mean_over_rows([&](int r, int column, int count) HWY_ATTR {
      const Vector deviation = centred(input + r * op.width, column, count, means.at[r]);
      return deviation * deviation;
    });
    const Vector scale = broadcast(1) / hn::Sqrt(variance + broadcast(layer_norm_epsilon));
    store(hn::MulAdd(variance, zero(), scale), scales.at);

    for (int r = 0; r < rows; ++r) op.moments[first + r] = {means.at[r], scales.at[r]};
    along(op.width, [&](int column, int count) HWY_ATTR {
      const Vector weight = load_first(op.weight + column, count);
      const Vector bias = load_first(op.bias + column, count);
      for (int r = 0; r < rows; ++r) {
        const Vector n =
            centred(input + r * op.width, column, count, means.at[r]) * broadcast(scales.at[r]);
        store_first(activate(op.activation, hn::MulAdd(n, weight, bias)),
                    op.output + (first + r) * op.width + column, count);
      }
    });
  }
}

HWY_FLATTEN void back_through_norm(const LayerNormBackward op) {
  const bool learns = op.weight_gradient != nullptr;
  for (std::ptrdiff_t first = 0; first < op.rows; first += lanes) {
    const int rows = static_cast<int>(std::min(lanes, op.rows - first));
    const auto start = [&](int r) { return (first + r) * op.width; };
    const auto standardised = [&](int r, int column, int count) HWY_ATTR {
      const RowMoments moments = op.moments[first + r];
      return centred(op.input + start(r), column, count, moments.mean) * broadcast(moments.scale);
    };

    Vector g_sums[lanes];
    Vector gn_sums[lanes];
    for (int r = 0; r < lanes; ++r) {
      Vector g_sum = zero();
      Vector gn_sum = zero();
      along(r < rows ? op.width : 0, [&](int column, int count) HWY_ATTR {
        const Vector g =
            load_first(op.grad + start(r) + column, count) * load_first(op.weight + column, count);
        g_sum += g;
        gn_sum = hn::MulAdd(g, standardised(r, column, count), gn_sum);
      });
      g_sums[r] = g_sum;
      gn_sums[r] = gn_sum;
    }
    PerRow g_means;
    PerRow gn_means;
    store(means_of(g_sums, op.width), g_means.at);
    store(means_of(gn_sums, op.width), gn_means.at);

    along(op.width, [&](int column, int count) HWY_ATTR {
      const Vector weight = load_first(op.weight + column, count);
      const bool resumes = learns && first > 0;
      Vector weight_gradient = resumes ? load_first(op.weight_gradient + column, count) : zero();
      Vector bias_gradient = resumes ? load_first(op.bias_gradient + column, count) : zero();
      for (int r = 0; r < rows; ++r) {
        const Vector grad = load_first(op.grad + start(r) + column, count);
        const Vector n = standardised(r, column, count);
        weight_gradient = hn::MulAdd(grad, n, weight_gradient);
        bias_gradient += grad;
        if (op.input_grad == nullptr) continue;
        const Vector dx =
            hn::NegMulAdd(n, broadcast(gn_means.at[r]), grad * weight - broadcast(g_means.at[r]));
        store_first(dx * broadcast(op.moments[first + r].scale), op.input_grad + start(r) + column,
                    count);
      }
      if (!learns) return;
      store_first(weight_gradient, op.weight_gradient + column, count);
      store_first(bias_gradient, op.bias_gradient + column, count);
    });
  }
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(normalise_rows);
HWY_EXPORT(back_through_norm);

void run(const Cores& cores, const LayerNormForward& op) {
  cores.split_rows(op.rows, 16.0 * op.width, [&](std::ptrdiff_t begin, std::ptrdiff_t end) {
    HWY_DYNAMIC_DISPATCH(normalise_rows)(op, begin, end);
  });
}

/// On one thread, since the gradients are sums over the rows.
void run(const Cores& /*cores*/, const LayerNormBackward& op) {
  HWY_DYNAMIC_DISPATCH(back_through_norm)(op);
}

}  // namespace qflint::kernels::simd
#endif
