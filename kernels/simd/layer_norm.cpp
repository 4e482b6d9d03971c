// A row needs two sums across the SIMD lanes, and then a square root and a division. So rows are
// processed in blocks of a vector's width: their sums are reduced into one vector, and one square
// root serves them all.
#include <cmath>

#include "kernels/simd/kernels.h"
#include "kernels/simd/partial_sums.h"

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

template <int Count>
HWY_INLINE Vector folded(const Vector* sums) {
  if constexpr (Count == 1) {
    return sums[0];
  } else {
    return fold(folded<Count / 2>(sums), folded<Count / 2>(sums + Count / 2));
  }
}

/// Lane r is the mean of row r: the sum of the lanes of sums[r], divided by `width`.
HWY_INLINE Vector means_of(const Vector* sums, int width) {
  return folded<lanes>(sums) / broadcast(static_cast<float>(width));
}

/// n = (x - x[0] - mean) s, for one row.
struct Standardiser {
  HWY_INLINE Standardiser(float first, RowMoments moments)
      : origin(broadcast(first)),
        scale(broadcast(moments.scale)),
        shift(broadcast(moments.mean) * scale) {}

  HWY_INLINE Vector operator()(Vector x) const { return hn::MulSub(x - origin, scale, shift); }

  Vector origin;
  Vector scale;
  Vector shift;
};

/// Adjacent vectors of a row. In a strip of several, all are full. A single one may be partial.
template <int Vectors>
struct Strip {
  static constexpr int vectors = Vectors;
  int column;
  int count;  ///< The floats in each vector.

  [[nodiscard]] HWY_INLINE Vector read(const float* row, int v) const {
    return load_first(row + column + v * lanes, count);
  }
  HWY_INLINE void write(Vector values, float* row, int v) const {
    store_first(values, row + column + v * lanes, count);
  }
  /// Zeroes the lanes past the row's end.
  [[nodiscard]] HWY_INLINE Vector within(Vector values) const {
    return Vectors > 1 ? values : hn::IfThenElseZero(hn::FirstN(floats, count), values);
  }
};

template <class Visit>
HWY_INLINE void along(int width, const Visit& visit) {
  int column = 0;
  for (; column + 4 * lanes <= width; column += 4 * lanes) visit(Strip<4>{column, lanes});
  for (; column < width; column += lanes) visit(Strip<1>{column, width - column});
}

/// The mean and the variance of a block's rows, with one row in each lane.
struct Moments {
  Vector mean;
  Vector variance;
};

/// The moments of d = x - origin(row), in one pass: the variance is mean d^2 - (mean d)^2.
template <class Origin>
HWY_NOINLINE void find_moments(const float* x, int rows, int width, Origin origin, Moments& found) {
  constexpr int run = 32 * lanes;  // Summed by itself, so that one large term swamps few others.
  Vector sums[lanes];
  Vector square_sums[lanes];
  for (int r = 0; r < rows; ++r, x += width) {
    sums[r] = square_sums[r] = zero();
    for (int start = 0; start < width; start += run) {
      Vector sum = zero();
      Vector square_sum = zero();
      along(std::min(run, width - start), [&](auto strip) HWY_ATTR {
        for (int v = 0; v < strip.vectors; ++v) {
          const Vector d = strip.within(strip.read(x + start, v) - broadcast(origin(r)));
          sum += d;
          square_sum = hn::MulAdd(d, d, square_sum);
        }
      });
      sums[r] += sum;
      square_sums[r] += square_sum;
    }
  }
  for (int r = rows; r < lanes; ++r) sums[r] = square_sums[r] = zero();
  found.mean = means_of(sums, width);
  found.variance = hn::NegMulAdd(found.mean, found.mean, means_of(square_sums, width));
}

/// The mean is that of x - x[0], as in RowMoments. One pass about zero is accurate enough for a row
/// whose mean is small beside its standard deviation, as most are. The other rows take a second
/// pass, about their means.
HWY_INLINE Moments moments_of(const float* x, int rows, int width) {
  PerRow firsts = {};
  for (int r = 0; r < rows; ++r) firsts.at[r] = x[std::ptrdiff_t{r} * width];
  Moments rough = {zero(), zero()};  // GCC cannot compile the default constructor for NEON.
  find_moments(
      x, rows, width, [](int /*row*/) { return 0.0F; }, rough);
  const Vector mean = rough.mean - load(firsts.at);
  const auto near = hn::Le(rough.mean * rough.mean * broadcast(2), rough.variance);
  if (HWY_LIKELY(hn::AllTrue(floats, near))) return {mean, rough.variance};

  PerRow means;
  store(rough.mean, means.at);
  Moments rest = {zero(), zero()};
  find_moments(
      x, rows, width, [&](int row) { return means.at[row]; }, rest);
  return {hn::IfThenElse(near, mean, mean + rest.mean),
          hn::IfThenElse(near, rough.variance, rest.variance)};
}

void normalise_rows(const LayerNormForward op, std::ptrdiff_t begin, std::ptrdiff_t end) {
  const Vector floor = floor_of(op.activation == Activation::relu);
  for (std::ptrdiff_t first = begin; first < end; first += lanes) {
    const int rows = static_cast<int>(std::min(lanes, end - first));
    const float* input = op.input + first * op.width;
    float* output = op.output + first * op.width;
    PerRow means;
    PerRow scales;
    const auto [mean, variance] = moments_of(input, rows, op.width);
    store(mean, means.at);
    const Vector scale = broadcast(1) / hn::Sqrt(variance + broadcast(layer_norm_epsilon));
    store(hn::MulAdd(variance, zero(), scale), scales.at);
    for (int r = 0; r < rows; ++r) op.moments[first + r] = {means.at[r], scales.at[r]};

    along(op.width, [&](auto strip) HWY_ATTR {
      Vector weights[strip.vectors];
      Vector biases[strip.vectors];
      for (int v = 0; v < strip.vectors; ++v) {
        weights[v] = strip.read(op.weight, v);
        biases[v] = strip.read(op.bias, v);
      }
      for (int r = 0; r < rows; ++r) {
        const float* x = input + std::ptrdiff_t{r} * op.width;
        const Standardiser standardised(x[0], {means.at[r], scales.at[r]});
        for (int v = 0; v < strip.vectors; ++v) {
          const Vector z = hn::MulAdd(standardised(strip.read(x, v)), weights[v], biases[v]);
          strip.write(at_least(z, floor), output + std::ptrdiff_t{r} * op.width, v);
        }
      }
    });

    const std::ptrdiff_t size = is_cheap(op.activation) ? 0 : std::ptrdiff_t{rows} * op.width;
    for (std::ptrdiff_t i = 0; i < size; i += lanes) {
      store_first(activate(op.activation, load_first(output + i, size - i)), output + i, size - i);
    }
  }
}

HWY_FLATTEN void back_through_norm(const LayerNormBackward op) {
  const bool learns = op.weight_gradient != nullptr;
  for (std::ptrdiff_t first = 0; first < op.rows; first += lanes) {
    const int rows = static_cast<int>(std::min(lanes, op.rows - first));
    const auto start = [&](int r) { return (first + r) * op.width; };

    Vector g_sums[lanes];
    Vector gn_sums[lanes];
    for (int r = 0; r < rows; ++r) {
      const Standardiser standardised(op.input[start(r)], op.moments[first + r]);
      Vector g_sum = zero();
      Vector gn_sum = zero();
      along(op.width, [&](auto strip) HWY_ATTR {
        for (int v = 0; v < strip.vectors; ++v) {
          const Vector g = strip.read(op.grad + start(r), v) * strip.read(op.weight, v);
          const Vector n = strip.within(standardised(strip.read(op.input + start(r), v)));
          g_sum += g;
          gn_sum = hn::MulAdd(g, n, gn_sum);
        }
      });
      g_sums[r] = g_sum;
      gn_sums[r] = gn_sum;
    }
    for (int r = rows; r < lanes; ++r) g_sums[r] = gn_sums[r] = zero();
    PerRow g_means;
    PerRow gn_means;
    store(means_of(g_sums, op.width), g_means.at);
    store(means_of(gn_sums, op.width), gn_means.at);

    along(op.width, [&](auto strip) HWY_ATTR {
      Vector weights[strip.vectors];
      Vector weight_gradients[strip.vectors];
      Vector bias_gradients[strip.vectors];
      const bool resumes = learns && first > 0;
      for (int v = 0; v < strip.vectors; ++v) {
        weights[v] = strip.read(op.weight, v);
        weight_gradients[v] = resumes ? strip.read(op.weight_gradient, v) : zero();
        bias_gradients[v] = resumes ? strip.read(op.bias_gradient, v) : zero();
      }
      for (int r = 0; r < rows; ++r) {
        const Standardiser standardised(op.input[start(r)], op.moments[first + r]);
        const Vector g_mean = broadcast(g_means.at[r]);
        const Vector gn_mean = broadcast(gn_means.at[r]);
        for (int v = 0; v < strip.vectors; ++v) {
          const Vector grad = strip.read(op.grad + start(r), v);
          const Vector n = standardised(strip.read(op.input + start(r), v));
          weight_gradients[v] = hn::MulAdd(grad, n, weight_gradients[v]);
          bias_gradients[v] += grad;
          if (op.input_grad == nullptr) continue;
          const Vector dx = hn::NegMulAdd(n, gn_mean, hn::MulSub(grad, weights[v], g_mean));
          strip.write(dx * standardised.scale, op.input_grad + start(r), v);
        }
      }
      for (int v = 0; v < strip.vectors && learns; ++v) {
        strip.write(weight_gradients[v], op.weight_gradient, v);
        strip.write(bias_gradients[v], op.bias_gradient, v);
      }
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

static PartialSums sums_of(const LayerNormBackward& op) {
  return {op.rows, std::size_t{2} * op.width};
}

std::size_t scratch_bytes(const LayerNormBackward& op) { return sums_of(op).bytes(); }

void run(const Cores& cores, const LayerNormBackward& op) {
  const PartialSums sums = sums_of(op);
  if (!sums.is_cut()) return HWY_DYNAMIC_DISPATCH(back_through_norm)(op);

  const bool learns = op.weight_gradient != nullptr;
  auto* const totals = reinterpret_cast<float*>(cores.workspace);
  sums.run(cores, 24.0 * op.width * op.rows, totals,
           [&](std::ptrdiff_t first, std::ptrdiff_t rows, float* own, int /*thread*/) {
             LayerNormBackward part = op;
             part.rows = rows;
             part.input += first * op.width;
             part.moments += first;
             part.grad += first * op.width;
             if (op.input_grad != nullptr) part.input_grad += first * op.width;
             part.weight_gradient = learns ? own : nullptr;
             part.bias_gradient = own + op.width;
             HWY_DYNAMIC_DISPATCH(back_through_norm)(part);
           });
  if (!learns) return;
  std::copy_n(totals, op.width, op.weight_gradient);
  std::copy_n(totals + op.width, op.width, op.bias_gradient);
}

}  // namespace qflint::kernels::simd
#endif
