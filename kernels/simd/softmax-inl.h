// A softmax over one run of logits. Highway includes this once per instruction set.
#if defined(QFLINT_SIMD_SOFTMAX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QFLINT_SIMD_SOFTMAX_INL_H
#undef QFLINT_SIMD_SOFTMAX_INL_H
#else
#define QFLINT_SIMD_SOFTMAX_INL_H
#endif

#include "kernels/ops/expected_values.h"
#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {

/// A softmax before normalisation: exps = exp(logit - top), where `top` is the largest logit. The
/// probabilities are exps / sum.
class UnnormalisedSoftmax {
 public:
  HWY_INLINE UnnormalisedSoftmax(const float* logits, const Atoms& atoms) {
    const int count = atoms.count;
    const Vector first = broadcast(logits[0]);
    Vector highest = first;
    for (int i = 0; i < count; i += lanes) {
      const Vector some = load_first(logits + i, count - i);
      store(some, exps + i);
      highest = hn::Max(highest, hn::IfThenElse(hn::FirstN(floats, count - i), some, first));
    }
    top = hn::GetLane(hn::MaxOfLanes(floats, highest));

    Vector total = zero();
    Vector moment = zero();
    for (int i = 0; i < count; i += lanes) {
      const Vector x = load(exps + i) - broadcast(top);
      const Vector e = Exponential(at_least(x, broadcast(-87))).value();
      const Vector kept = hn::IfThenElseZero(hn::FirstN(floats, count - i), e);
      store(kept, exps + i);
      total += kept;
      const Vector z = hn::MulAdd(hn::Iota(floats, static_cast<float>(i)),
                                  broadcast(atoms.spacing()), broadcast(atoms.low));
      moment = hn::MulAdd(kept, z, moment);
    }
    sum = sum_of(total);
    mean = sum_of(moment) / sum;
  }

  float top;
  float sum;
  float mean;  ///< The expected value of the atoms.
  HWY_ALIGN float exps[max_atoms];
};

}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
