#include "support/kernel_test.h"

namespace qflint::kernels {
namespace {

class PpoLossTest : public test::KernelTest {
 protected:
  /// Each row took the first of two equally likely choices, which is now 1.5 times as likely.
  PpoLoss rows_with(const std::vector<float>& advantages) {
    const std::size_t rows = advantages.size();
    return {.rows = static_cast<int>(rows),
            .head = {2, zeros(2 * rows), nullptr, {1, {2}}},
            .taken = {zeros<std::uint32_t>(rows), zeros<std::int32_t>(rows), nullptr},
            .values = zeros(rows),
            .old_log_probabilities = put(std::vector(rows, std::log(0.5F / 1.5F))),
            .old_values = zeros(rows),
            .advantages = put(advantages),
            .targets = zeros(rows),
            .moments = nullptr,
            .clip = 0.2F,
            .value_clip = 0,
            .value_weight = 0.5F,
            .entropy_weight = 0,
            .head_grad = zeros(2 * rows),
            .value_grad = zeros(rows),
            .log_probability_grad = zeros(rows),
            .log_std_grad = nullptr,
            .statistics = zeros<LossStatistics>(1),
            .epoch = zeros<PpoStatistics>(1),
            .starts_epoch = true};
  }

  float objective(const PpoLoss& op) {
    device().run(op);
    return -get(op.statistics, 1)[0].loss;
  }
};

QFLINT_KERNEL_SUITE(PpoLossKernel, PpoLossTest);

TEST_P(PpoLossKernel, ClipsAGainAndNotALoss) {
  const PpoLoss gain = rows_with({1});
  EXPECT_FLOAT_EQ(objective(gain), 1.2F);
  EXPECT_EQ(get(gain.head_grad, 2), (std::vector<float>{0, 0}));
  const PpoLoss loss = rows_with({-1});
  EXPECT_FLOAT_EQ(objective(loss), -1.5F);
  EXPECT_TRUE(test::near(get(loss.head_grad, 2), {0.75, -0.75}));
}

TEST_P(PpoLossKernel, NormalisesOneAdvantageOrEqualOnesToSomethingFinite) {
  for (const int rows : {1, 2, 37}) {
    PpoLoss op = rows_with(std::vector(rows, -0.1F));
    Moments* moments = zeros<Moments>(1);
    device().run(UpdateMoments{rows, 1, op.advantages, nullptr, moments});
    op.moments = moments;
    EXPECT_FLOAT_EQ(objective(op), rows == 1 ? -0.15F : 0);
  }
}

TEST_P(PpoLossKernel, StaysFiniteWhereAChoiceIsCertain) {
  PpoLoss op = rows_with({1});
  op.head.outputs = put({1000, -1000});
  op.entropy_weight = 1;
  EXPECT_FLOAT_EQ(objective(op), 1.2F);
  EXPECT_EQ(get(op.head_grad, 2), (std::vector<float>{0, 0}));
}

TEST_P(PpoLossKernel, ShowsANanInTheSumOfLosses) {
  for (const std::vector<float>& logits : {std::vector<float>{NAN, 0}, {0, NAN}}) {
    PpoLoss op = rows_with({1});
    op.head.outputs = put(logits);
    EXPECT_TRUE(std::isnan(objective(op)));
  }
}

}  // namespace
}  // namespace qflint::kernels
