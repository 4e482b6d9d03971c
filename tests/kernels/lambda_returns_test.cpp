#include "support/kernel_test.h"

namespace qflint::kernels {
namespace {

class LambdaReturnsTest : public test::KernelTest {
 protected:
  struct Step {
    float reward, value, next_value;
    bool terminated = false;
    int flags = 0;
  };

  /// Of one environment, with a discount and a lambda of 1/2.
  LambdaReturns run(const std::vector<Step>& steps) {
    std::vector<std::int32_t> slots;
    std::vector<std::uint8_t> flags;
    std::vector<std::uint8_t> ends;
    for (const Step& step : steps) {
      slots.push_back(step.flags == StepFlag::skipped ? -1 : static_cast<int>(slots.size()));
      flags.push_back(step.flags);
      ends.push_back(step.terminated ? 1 : 0);
    }
    const auto column = [&](float Step::*field) {
      std::vector<float> values(steps.size());
      std::ranges::transform(steps, values.begin(), field);
      return put(values);
    };
    const LambdaReturns op = {{static_cast<int>(steps.size()), 1, put(slots), put(flags)},
                              column(&Step::reward),
                              put(ends),
                              nullptr,
                              0.5F,
                              0.5F,
                              column(&Step::value),
                              column(&Step::next_value),
                              zeros(steps.size()),
                              zeros(steps.size())};
    device().run(op);
    return op;
  }

  static constexpr Step next_episode = {1000, -1000, 1000, false, StepFlag::starts};
};

QFLINT_KERNEL_SUITE(LambdaReturnsKernel, LambdaReturnsTest);

TEST_P(LambdaReturnsKernel, ATruncationBootstrapsAndATerminationDoesNot) {
  EXPECT_EQ(get(run({{1, 4, 6}, {2, 6, 8}, next_episode}).advantages, 2),
            (std::vector<float>{0, 0}));
  EXPECT_EQ(get(run({{1, 4, 6}, {2, 6, NAN, true}, next_episode}).advantages, 2),
            (std::vector<float>{-1, -4}));
}

TEST_P(LambdaReturnsKernel, TheLastStepBootstrapsInFull) {
  EXPECT_EQ(get(run({{1, 0, 10}, {2, 0, 20}, {3, 0, 40}}).targets, 3),
            (std::vector<float>{6.6875F, 12.75F, 23}));
}

TEST_P(LambdaReturnsKernel, AStepThatWasSkippedChangesNothing) {
  const Step skipped = {NAN, NAN, NAN, false, StepFlag::skipped};
  EXPECT_EQ(get(run({{1, 0, 10}, skipped, {2, 0, 20}, {3, 0, 40}, skipped}).targets, 5),
            (std::vector<float>{6.6875F, 0, 12.75F, 23, 0}));
}

}  // namespace
}  // namespace qflint::kernels
