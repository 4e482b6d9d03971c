#include "kernels/simd/recurrent_gates.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/recurrent_gates.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

HWY_INLINE Vector sigmoid(Vector z) {
  const Vector half = broadcast(0.5F);
  return hn::MulAdd(half, hyperbolic_tangent(half * z), half);
}

/// An elementwise map: fills `outputs` with what compute(read) returns, where read(array) loads the
/// current vector of any array. The last vector overlaps the one before, which is faster than a
/// partial vector. It is computed first, so that an output may also be an input.
template <std::size_t Outputs, class Compute>
HWY_INLINE void transform(std::ptrdiff_t size, const std::array<float*, Outputs>& outputs,
                          const Compute& compute) {
  const auto results_at = [&](std::ptrdiff_t i, std::ptrdiff_t count) HWY_ATTR {
    return compute([=](const float* array) HWY_ATTR { return load_first(array + i, count); });
  };
  const auto write = [&](const std::array<Vector, Outputs>& results, std::ptrdiff_t i,
                         std::ptrdiff_t count) HWY_ATTR {
    HWY_UNROLL(7)
    for (std::size_t k = 0; k < Outputs; ++k) store_first(results[k], outputs[k] + i, count);
  };
  if (size < lanes) return write(results_at(0, size), 0, size);
  const auto last = results_at(size - lanes, lanes);
  for (std::ptrdiff_t i = 0; i < size - lanes; i += lanes) write(results_at(i, lanes), i, lanes);
  write(last, size - lanes, lanes);
}

/// Two passes, since the second tanh of a unit would otherwise wait for its first.
HWY_FLATTEN void forward_lstm(std::ptrdiff_t n, float* z, float* state) {
  float* c = state + n;
  transform<5>(n, {z, z + n, z + 2 * n, z + 3 * n, c}, [&](const auto& read) HWY_ATTR {
    const Vector i = sigmoid(read(z));
    const Vector f = sigmoid(read(z + n));
    const Vector g = hyperbolic_tangent(read(z + 2 * n));
    const Vector o = sigmoid(read(z + 3 * n));
    return std::array{i, f, g, o, hn::MulAdd(f, read(c), i * g)};
  });
  transform<1>(n, {state}, [&](const auto& read) HWY_ATTR {
    return std::array<Vector, 1>{read(z + 3 * n) * hyperbolic_tangent(read(c))};
  });
}

/// Two passes, as for the LSTM. The gates r and u are adjacent, so the first pass does both.
HWY_FLATTEN void forward_gru(std::ptrdiff_t n, float* z, float* h) {
  transform<1>(2 * n, {z}, [&](const auto& read) HWY_ATTR {
    return std::array<Vector, 1>{sigmoid(read(z) + read(z + 3 * n))};
  });
  transform<2>(n, {z + 2 * n, h}, [&](const auto& read) HWY_ATTR {
    const Vector fresh = hyperbolic_tangent(hn::MulAdd(read(z), read(z + 5 * n), read(z + 2 * n)));
    return std::array{fresh, hn::MulAdd(read(z + n), read(h) - fresh, fresh)};
  });
}

HWY_FLATTEN void backward_lstm(std::ptrdiff_t n, float* z, const float* previous,
                               const float* from_above, const float* from_later, float* carry) {
  transform<5>(n, {z, z + n, z + 2 * n, z + 3 * n, carry}, [&](const auto& read) HWY_ATTR {
    const Vector i = read(z);
    const Vector f = read(z + n);
    const Vector g = read(z + 2 * n);
    const Vector o = read(z + 3 * n);
    const Vector squashed = hyperbolic_tangent(hn::MulAdd(f, read(previous), i * g));
    const Vector dh = read(from_above) + read(from_later);
    const Vector dc = back_through(Activation::tanh, squashed, dh * o) + read(carry);
    return std::array{dc * g * hn::NegMulAdd(i, i, i), dc * read(previous) * hn::NegMulAdd(f, f, f),
                      back_through(Activation::tanh, g, dc * i),
                      dh * squashed * hn::NegMulAdd(o, o, o), f * dc};
  });
}

HWY_FLATTEN void backward_gru(std::ptrdiff_t n, float* z, const float* previous,
                              const float* from_above, const float* from_later, float* carry) {
  const std::array outputs = {z, z + n, z + 2 * n, z + 3 * n, z + 4 * n, z + 5 * n, carry};
  transform(n, outputs, [&](const auto& read) HWY_ATTR {
    const Vector r = read(z);
    const Vector u = read(z + n);
    const Vector fresh = read(z + 2 * n);
    const Vector dh = read(from_above) + read(from_later) + read(carry);
    const Vector dn = back_through(Activation::tanh, fresh, hn::NegMulAdd(dh, u, dh));
    const Vector dr = dn * read(z + 5 * n) * hn::NegMulAdd(r, r, r);
    const Vector du = dh * (read(previous) - fresh) * hn::NegMulAdd(u, u, u);
    return std::array{dr, du, dn, dr, du, r * dn, u * dh};
  });
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(forward_lstm);
HWY_EXPORT(forward_gru);
HWY_EXPORT(backward_lstm);
HWY_EXPORT(backward_gru);

void forward_gates(const RecurrentShape& shape, float* z, float* state) {
  if (shape.is_gru()) return HWY_DYNAMIC_DISPATCH(forward_gru)(shape.units, z, state);
  HWY_DYNAMIC_DISPATCH(forward_lstm)(shape.units, z, state);
}

void backward_gates(const RecurrentShape& shape, float* z, const float* previous,
                    const float* from_above, const float* from_later, float* carry) {
  const auto kernel =
      shape.is_gru() ? HWY_DYNAMIC_DISPATCH(backward_gru) : HWY_DYNAMIC_DISPATCH(backward_lstm);
  kernel(shape.units, z, previous, from_above, from_later, carry);
}

}  // namespace qflint::kernels::simd
#endif
