#include "support/kernel_test.h"

namespace qflint::kernels {
namespace {

QFLINT_KERNEL_SUITE(FactoredKernel, test::KernelTest);

TEST_P(FactoredKernel, ValuesACommandAtTheMeanOfItsVerbAndItsObject) {
  float* q = zeros(6);
  device().run(FactoredForward{{2, {2, 3}}, 1, put({100, 200, 2, 4, 6}), q});
  EXPECT_TRUE(test::near(get(q, 6), {51, 52, 53, 101, 102, 103}));
}

}  // namespace
}  // namespace qflint::kernels
