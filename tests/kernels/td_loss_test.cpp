#include "support/kernel_test.h"

namespace qflint::kernels {
namespace {

class TdLossTest : public test::KernelTest {
 protected:
  /// One row with Q(s, a) = 0 and a reward of 1.
  TdLoss one_row(const std::vector<float>& next_q, float discount) {
    const float* next = put(next_q);
    return {.rows = 1,
            .action_count = static_cast<int>(next_q.size()),
            .q = zeros(next_q.size()),
            .next_q = next,
            .next_q_chooser = next,
            .next_masks = nullptr,
            .actions = zeros<std::int32_t>(1),
            .returns = put({1}),
            .discounts = put({discount}),
            .weights = nullptr,
            .loss = Loss::squared,
            .target_min = -INFINITY,
            .target_max = INFINITY,
            .td_errors = zeros(1),
            .grad = zeros(next_q.size()),
            .statistics = zeros<LossStatistics>(1)};
  }

  float target(const TdLoss& op) {
    device().run(op);
    return -get(op.td_errors, 1)[0];
  }
};

QFLINT_KERNEL_SUITE(TdLossKernel, TdLossTest);

TEST_P(TdLossKernel, BootstrapsUnlessTheDiscountIsZero) {
  EXPECT_FLOAT_EQ(target(one_row({10}, 0.9F)), 10);
  EXPECT_EQ(target(one_row({10}, 0)), 1);
  EXPECT_EQ(target(one_row({INFINITY}, 0)), 1);
  EXPECT_EQ(target(one_row({NAN}, 0)), 1);
}

TEST_P(TdLossKernel, LetsTheOnlineNetworkChooseAndTheTargetValue) {
  TdLoss op = one_row({2, 8}, 0.5F);
  op.next_q_chooser = put({5, 1});
  EXPECT_EQ(target(op), 2);
}

TEST_P(TdLossKernel, ChoosesAmongLegalActions) {
  TdLoss op = one_row({9, 3, -2}, 0.5F);
  op.next_masks = put<std::uint8_t>({0, 1, 1});
  EXPECT_EQ(target(op), 2.5);
  op.next_masks = put<std::uint8_t>({0, 0, 1});
  EXPECT_EQ(target(op), 0);
  op.next_masks = put<std::uint8_t>({0, 0, 0});
  EXPECT_EQ(target(op), 1);
}

TEST_P(TdLossKernel, ShowsANanInTheSumOfLosses) {
  for (const Loss loss : {Loss::huber, Loss::squared}) {
    TdLoss op = one_row({NAN}, 0.5F);
    op.loss = loss;
    op.target_min = -5;
    op.target_max = 5;
    EXPECT_TRUE(std::isnan(target(op)));
    EXPECT_TRUE(std::isnan(get(op.statistics, 1)[0].loss_sum));
  }
}

TEST_P(TdLossKernel, WeighsTheLossButNotTheTdErrors) {
  TdLoss op = one_row({0, 0}, 0);
  op.rows = 2;
  op.action_count = 1;
  op.actions = zeros<std::int32_t>(2);
  op.returns = put({3, -1});
  op.discounts = zeros(2);
  op.weights = put({0.25F, 1});
  op.td_errors = zeros(2);
  device().run(op);
  EXPECT_TRUE(test::near(get(op.td_errors, 2), {-3, 1}));
  EXPECT_EQ(get(op.statistics, 1)[0].loss, 1.625);
}

}  // namespace
}  // namespace qflint::kernels
