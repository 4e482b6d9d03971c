#include "support/kernel_test.h"

namespace qflint::kernels {
namespace {

QFLINT_KERNEL_SUITE(MaxPoolKernel, test::KernelTest);

constexpr ConvolutionShape two_by_two = {1, 2, 2, 1, 1, 2, 2, 2, 2, 0, 0, 1, 1};

TEST_P(MaxPoolKernel, GivesTheGradientToTheFirstOfEquals) {
  float* choice = zeros(1);
  float* input_grad = put({9, 9, 9, 9});
  device().run(MaxPoolForward{two_by_two, 1, put({1, 3, 3, 3}), zeros(1), choice});
  device().run(MaxPoolBackward{two_by_two, 1, choice, put({5}), input_grad});
  EXPECT_TRUE(test::near(get(input_grad, 4), {0, 5, 0, 0}));
}

TEST_P(MaxPoolKernel, NeverHidesANan) {
  for (int place = 0; place < 4; ++place) {
    std::vector<float> window = {1, 4, 2, 3};
    window[place] = NAN;
    float* output = zeros(1);
    device().run(MaxPoolForward{two_by_two, 1, put(window), output, nullptr});
    EXPECT_TRUE(std::isnan(get(output, 1)[0])) << place;
  }
}

}  // namespace
}  // namespace qflint::kernels
