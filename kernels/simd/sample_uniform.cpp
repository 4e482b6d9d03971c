// Each stage of sampling has its own loop, which the compiler vectorises across samples.
#include <algorithm>

#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/sample_uniform.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

/// As in math/sample_uniform.h. A block's binary searches for their lists advance together.
HWY_FLATTEN void draw_slots(const SampleUniform op) {
  constexpr int block = 64;
  const std::uint64_t counter = *op.draw.counter;
  const SlotList last = op.lists[op.list_count - 1];
  for (int first = 0; first < op.count; first += block) {
    const int count = std::min(block, op.count - first);
    int entries[block];
    int lists[block] = {};
    for (int i = 0; i < block; ++i) {
      const RandomBits bits = random_bits(op.draw.seed, Stream::sampling, counter, first + i);
      entries[i] = uniform_index(bits, last.start + last.size);
    }
    for (int span = op.list_count; span > 1; span -= span / 2) {
      for (int i = 0; i < count; ++i) {  // Uses the sign bit: a branch would be unpredictable.
        lists[i] += span / 2 & ~((entries[i] - op.lists[lists[i] + span / 2].start) >> 31);
      }
    }
    for (int i = 0; i < count; ++i) {
      op.slots[first + i] =
          op.usable[lists[i] * op.list_stride + entries[i] - op.lists[lists[i]].start];
    }
  }
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(draw_slots);

void run(const Cores& /*cores*/, const SampleUniform& op) { HWY_DYNAMIC_DISPATCH(draw_slots)(op); }

}  // namespace qflint::kernels::simd
#endif
