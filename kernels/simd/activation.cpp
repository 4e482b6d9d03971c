#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/activation.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

struct Gate {
  Vector open;
  Vector slope;
};

/// The gate of GELU or SiLU, where y = z gate(z), and its derivative, as in math/activation.h. Both
/// gates have gate(z) = 1 - gate(-z), so each is computed from its value at -|z|.
HWY_INLINE Gate gate_of(Activation f, Vector z) {
  const Vector one = broadcast(1);
  const Vector size = hn::Abs(z);
  const Vector x = f == Activation::gelu ? size * size * broadcast(-0.5F) : hn::Neg(size);
  const Vector lowest = broadcast(-87);
  const Vector e = hn::IfThenElseZero(hn::Gt(x, lowest), Exponential(hn::Max(x, lowest)).value());
  Vector tail;
  Vector slope;
  if (f == Activation::gelu) {  // Abramowitz and Stegun's 7.1.26, which is good to 8e-8 here.
    const Vector t = one / hn::MulAdd(size, broadcast(0.23164189F), one);
    Vector series = broadcast(0.5307027145F);
    for (const float term : {-0.7265760135F, 0.7107068705F, -0.142248368F, 0.127414796F}) {
      series = hn::MulAdd(series, t, broadcast(term));
    }
    tail = series * t * e;
    slope = e * broadcast(0.39894228F);
  } else {
    tail = e / (one + e);
    slope = hn::NegMulAdd(tail, tail, tail);
  }
  return {hn::IfThenElse(hn::Lt(z, zero()), tail, one - tail), slope};
}

void activate_rows(const ActivationForward op, int begin, int end) {
  const Activation f = op.activation;
  for (int row = begin; row < end; ++row) {
    for (int i = 0; i < op.columns; i += lanes) {
      const Vector z = load_first(op.input.row(row) + i, op.columns - i);
      store_first(is_fusable(f) ? activate(f, z) : z * gate_of(f, z).open, op.output.row(row) + i,
                  op.columns - i);
    }
  }
}

void back_through_rows(const ActivationBackward op, int begin, int end) {
  const Activation f = op.activation;
  for (int row = begin; row < end; ++row) {
    for (int i = 0; i < op.columns; i += lanes) {
      const auto read = [&](Matrix matrix)
                            HWY_ATTR { return load_first(matrix.row(row) + i, op.columns - i); };
      Vector grad = read(op.output_grad);
      if (!is_fusable(f)) {
        const Gate gate = gate_of(f, read(op.saved));
        grad *= hn::MulAdd(read(op.saved), gate.slope, gate.open);
      } else if (f != Activation::identity) {
        grad = back_through(f, read(op.saved), grad);
      }
      if (op.accumulate) grad += read(op.input_grad);
      store_first(grad, op.input_grad.row(row) + i, op.columns - i);
    }
  }
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(activate_rows);
HWY_EXPORT(back_through_rows);

void run(const Cores& cores, const ActivationForward& op) {
  cores.split_rows(op.rows, 16.0 * op.columns, [&](int begin, int end) {
    HWY_DYNAMIC_DISPATCH(activate_rows)(op, begin, end);
  });
}

void run(const Cores& cores, const ActivationBackward& op) {
  cores.split_rows(op.rows, 16.0 * op.columns, [&](int begin, int end) {
    HWY_DYNAMIC_DISPATCH(back_through_rows)(op, begin, end);
  });
}

}  // namespace qflint::kernels::simd
#endif
