// The passes over a block of parameters: Adam, the target update and the gradient's norm.
#include "kernels/math/adam.h"

#include <algorithm>

#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/adam.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

/// Calls step(i, count) for each vector of a range. For all but the last, `count` is a constant.
template <class Step>
HWY_INLINE void for_each_vector(std::size_t begin, std::size_t end, const Step& step) {
  for (; begin + lanes <= end; begin += lanes) step(begin, lanes);
  if (begin < end) step(begin, static_cast<std::ptrdiff_t>(end - begin));
}

HWY_INLINE void blend_into(float* target, Vector online, float tau, std::ptrdiff_t count) {
  if (tau == 1) return store_first(online, target, count);
  const Vector old = load_first(target, count);
  store_first(hn::MulAdd(broadcast(tau), online - old, old), target, count);
}

/// The arguments are passed by value, so the compiler knows that no store changes them. Denormals
/// are flushed to zero by the processor, in a mode that the device sets.
HWY_FLATTEN void adam_range(const Adam op, const AdamStep step, std::size_t begin,
                            std::size_t end) {
  for_each_vector(begin, end, [&](std::size_t i, std::ptrdiff_t count) HWY_ATTR {
    const Vector g = load_first(op.gradients + i, count) * broadcast(step.gradient_scale);
    const Vector m = hn::MulAdd(broadcast(step.beta1), load_first(op.first_moments + i, count),
                                broadcast(step.rest1) * g);
    const Vector v = hn::MulAdd(broadcast(step.beta2), load_first(op.second_moments + i, count),
                                broadcast(step.rest2) * g * g);
    const Vector scale =
        hn::MulAdd(hn::Sqrt(v), broadcast(step.correction2), broadcast(step.epsilon));
    const Vector old = hn::MulAdd(zero(), v, load_first(op.parameters + i, count));
    const Vector p = hn::NegMulAdd(broadcast(step.step_size), m / scale, old);
    store_first(m, op.first_moments + i, count);
    store_first(v, op.second_moments + i, count);
    store_first(p, op.parameters + i, count);
    if (step.tau != 0) blend_into(op.target + i, p, step.tau, count);
  });
}

HWY_FLATTEN void blend_range(const UpdateTarget op, std::size_t begin, std::size_t end) {
  for_each_vector(begin, end, [&](std::size_t i, std::ptrdiff_t count) HWY_ATTR {
    blend_into(op.target + i, load_first(op.online + i, count), op.tau, count);
  });
}

/// Short runs are summed in float and their totals in double, so that error does not grow with
/// size.
HWY_FLATTEN double sum_of_squares(const float* values, std::size_t size) {
  constexpr std::size_t run = 32 * lanes;
  double total = 0;
  for (std::size_t begin = 0; begin < size; begin += run) {
    Vector sum = zero();
    for_each_vector(begin, std::min(begin + run, size),
                    [&](std::size_t i, std::ptrdiff_t count) HWY_ATTR {
                      const Vector value = load_first(values + i, count);
                      sum = hn::MulAdd(value, value, sum);
                    });
    total += sum_of(sum);
  }
  return total;
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(adam_range);
HWY_EXPORT(blend_range);
HWY_EXPORT(sum_of_squares);

void run(const Cores& cores, const Adam& op) {
  const AdamStep step = adam_step(op);
  cores.split(op.size, 16, [&](std::size_t begin, std::size_t end) {
    HWY_DYNAMIC_DISPATCH(adam_range)(op, step, begin, end);
  });
}

void run(const Cores& cores, const UpdateTarget& op) {
  const UpdateTarget now = {op.target, op.online, op.size, op.rate()};
  if (now.tau == 0) return;
  cores.split(op.size, 4, [&](std::size_t begin, std::size_t end) {
    HWY_DYNAMIC_DISPATCH(blend_range)(now, begin, end);
  });
}

void run(const Cores& /*cores*/, const ClipGradient& op) {
  const double total = HWY_DYNAMIC_DISPATCH(sum_of_squares)(op.gradients, op.size);
  *op.scale = clip_scale(static_cast<float>(total), op.max_norm);
}

}  // namespace qflint::kernels::simd
#endif
