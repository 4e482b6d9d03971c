// Most of the time in choosing an action goes on the ten rounds of the Philox generator. Every row
// runs the same instructions, so they have their own loop, which the compiler vectorises across
// rows.
#include "kernels/math/explore.h"

#include "kernels/eigen/kernels.h"
#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/explore.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

HWY_FLATTEN void choose_actions(const EpsilonGreedy op, const ExplorationDraw draw, int begin,
                                int end) {
  constexpr int block = 64;
  for (int first = begin; first < end; first += block) {
    const int rows = std::min(block, end - first);
    std::uint32_t words[4][block];
    for (int i = 0; i < rows; ++i) {
      const RandomBits bits = draw.bits(first + i);
      words[0][i] = bits.x;
      words[1][i] = bits.y;
      words[2][i] = bits.z;
      words[3][i] = bits.w;
    }
    for (int i = 0; i < rows; ++i) {
      choose_action(op, draw.rates.epsilon, first + i,
                    {words[0][i], words[1][i], words[2][i], words[3][i]});
    }
  }
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(choose_actions);

void run(const Cores& cores, const EpsilonGreedy& op) {
  if (op.rows < 8) return eigen::run(op);
  const ExplorationDraw draw(op.exploring);
  cores.split_rows(op.rows, 1000, [&](std::ptrdiff_t begin, std::ptrdiff_t end) {
    HWY_DYNAMIC_DISPATCH(choose_actions)(op, draw, static_cast<int>(begin), static_cast<int>(end));
  });
  *op.exploring.draws = draw.next_draw();
}

}  // namespace qflint::kernels::simd
#endif
