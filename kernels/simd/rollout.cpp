// Most of the time in selecting a minibatch goes on the shuffle. Every row takes its first
// permutation, so that has its own loop, which the compiler vectorises across rows.
#include "kernels/math/rollout.h"

#include "kernels/eigen/kernels.h"
#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/rollout.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

HWY_FLATTEN void select_shuffled(const SelectMinibatch op) {
  constexpr int block = 64;
  const Shuffle shuffle = shuffle_of(op);
  for (int first = 0; first < op.rows; first += block) {
    std::uint32_t turned[block];
    for (int i = 0; i < block; ++i) turned[i] = shuffle.permuted(op.first + first + i);
    for (int i = 0; i < std::min(block, op.rows - first); ++i) {
      take_sample(op, first + i, shuffle.within_size(turned[i]));
    }
  }
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(select_shuffled);

void run(const Cores& /*cores*/, const SelectMinibatch& op) {
  if (op.draw.counter == nullptr) return eigen::run(op);
  HWY_DYNAMIC_DISPATCH(select_shuffled)(op);
}

}  // namespace qflint::kernels::simd
#endif
