#include "support/kernel_test.h"

namespace qflint::kernels {
namespace {

QFLINT_KERNEL_SUITE(DuelingKernel, test::KernelTest);

TEST_P(DuelingKernel, TakesTheMeanOfEachRowAndNotOfTheBatch) {
  float* q = zeros(4);
  device().run(DuelingForward{put({0, 1, 3, 0, 10, 30}), q, 2, 2});
  EXPECT_TRUE(test::near(get(q, 4), {-1, 1, -10, 10}));
}

}  // namespace
}  // namespace qflint::kernels
