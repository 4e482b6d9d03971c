// Small answers that can be worked out by hand.
#include "support/kernel_test.h"

namespace qflint::kernels {
namespace {

QFLINT_KERNEL_SUITE(DistributionalKernel, test::KernelTest);

TEST_P(DistributionalKernel, SplitsATerminalRewardBetweenItsAtoms) {
  float* targets = zeros(9);
  float* cut = zeros(6);
  device().run(DistributionTargets{{3, true, -1, 1},
                                   3,
                                   1,
                                   put(std::vector(9, NAN)),
                                   zeros(3),
                                   nullptr,
                                   nullptr,
                                   put({0, 0.25, 5}),
                                   zeros(3),
                                   -INFINITY,
                                   INFINITY,
                                   targets,
                                   cut});
  EXPECT_TRUE(test::near(get(targets, 9), {0, 1, 0, 0, 0.75, 0.25, 0, 0, 1}));
  EXPECT_TRUE(test::near(get(cut, 6), {0, 0, 0, 0, 0, 4}));
}

TEST_P(DistributionalKernel, WeighsEachQuantileByItsTau) {
  float* td_error = zeros(1);
  float* grad = zeros(2);
  device().run(QuantileLoss{1, 1, 2, 1, zeros(2), zeros<std::int32_t>(1), put({2}), nullptr, 1,
                            td_error, grad, nullptr});
  EXPECT_TRUE(test::near(get(td_error, 1), {0.375 + 1.125}));
  EXPECT_TRUE(test::near(get(grad, 2), {-0.25, -0.75}));
}

TEST_P(DistributionalKernel, DropsTheHighestOfThePoolAndNotOfEachCritic) {
  float* targets = zeros(2);
  device().run(TruncatedTargets{1, 4, 2, put({1, 9, 2, 3}), zeros(1), put({1}), zeros(1), zeros(1),
                                -INFINITY, INFINITY, targets});
  EXPECT_TRUE(test::near(get(targets, 2), {1, 2}));
}

TEST_P(DistributionalKernel, KeepsMunchausenFiniteAtLargeValues) {
  const float* q = put({1000, 0, 1000, 0});
  float* returns = zeros(2);
  float* policy = zeros(4);
  device().run(Munchausen{2, 2, 0.03F, 0.9F, -1, q, q, nullptr, nullptr, put<std::int32_t>({1, 1}),
                          zeros(2), put({0, 0.5}), q, returns, policy});
  EXPECT_TRUE(test::near(get(returns, 2), {-0.9, 499.1}));
  EXPECT_TRUE(test::near(get(policy, 4), {0, 0, 1, 0}));
}

TEST_P(DistributionalKernel, DoesNotHideALogitThatIsNotANumber) {
  float* q = zeros(3);
  device().run(ExpectedValues{{3, true, -1, 1}, 3, put({NAN, 0, 0, 0, NAN, 0, 0, 0, INFINITY}), q});
  for (const float value : get(q, 3)) EXPECT_TRUE(std::isnan(value));
}

}  // namespace
}  // namespace qflint::kernels
