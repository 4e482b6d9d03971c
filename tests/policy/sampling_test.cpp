#include <gtest/gtest.h>

#include <cmath>

#include "policy/model.h"
#include "qflint/policy.h"
#include "support/allocations.h"
#include "support/toy_env.h"

namespace qflint::test {
namespace {

constexpr int draws = 20'000;
const std::vector<float> nothing = {0};

/// A saved policy of one layer, whose outputs are these.
Policy giving(const ActionSpace& actions, const std::vector<float>& outputs, double log_std = 0) {
  Ppo agent({{1}}, actions, {.ppo = {.log_std = log_std}, .network = {.hidden = {}}});
  const std::shared_ptr<const PolicyModel> first = model_of(agent.policy());
  std::vector<float> block = first->block();
  std::ranges::copy(outputs, &block[first->network.tensors()[1].offset]);
  auto model = std::make_shared<PolicyModel>(first->settings, first->network, block,
                                             first->normalisation, first->log_std);
  const std::string bytes = bits_of(policy_of(model));
  return Policy::from_bytes(std::as_bytes(std::span(bytes)));
}

void expect_shares(Policy policy, const Observation& seen, const std::vector<double>& expected) {
  std::vector<double> shares(expected.size());
  for (int i = 0; i < draws; ++i) shares.at(policy.act(seen).index) += 1.0 / draws;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    EXPECT_NEAR(shares[i], expected[i], 4 * std::sqrt(expected[i] / draws)) << i;
  }
}

TEST(Sampling, DrawsEachFactorFromItsOwnSoftmaxAndOnlyWhatIsLegal) {
  const Policy policy =
      giving({.count = 4, .factors = {2, 2}}, {0, std::log(3.0F), std::log(4.0F), 0});
  expect_shares(policy, nothing, {0, 0, 1, 0});
  expect_shares(policy.sampling(1), nothing, {0.2, 0.05, 0.6, 0.15});
  const std::vector<std::uint8_t> mask = {1, 1, 0, 1};
  expect_shares(policy.sampling(1), Observation(nothing).with_mask(mask), {0.5, 0.125, 0, 0.375});
}

TEST(Sampling, DrawsRealValuesAboutTheirMeansAndWithinTheirBounds) {
  Policy greedy = giving({.low = {-10, 0}, .high = {10, 2}}, {0.2F, 1}, std::log(0.1));
  EXPECT_FLOAT_EQ(greedy.act(nothing).values[0], 2);
  for (Policy policy : {greedy.sampling(1), greedy.sampling(1).quantised()}) {
    double mean = 0;
    double variance = 0;
    double at_bound = 0;
    for (int i = 0; i < draws; ++i) {
      const std::span<const float> values = policy.act(nothing).values;
      mean += values[0] / draws;
      variance += std::pow(values[0] - 2, 2) / draws;
      at_bound += values[1] == 2 ? 1.0 / draws : 0;
    }
    EXPECT_NEAR(mean, 2, 0.03);
    EXPECT_NEAR(variance, 1, 0.04);
    EXPECT_NEAR(at_bound, 0.5, 0.015);
  }
}

TEST(Sampling, FollowsItsSeedInBothLanguagesAndAllocatesNothing) {
  const Policy greedy = giving({100}, {});
  const std::string bytes = bits_of(greedy);
  qflint_policy* loaded = nullptr;
  qflint_context* context = nullptr;
  ASSERT_EQ(qflint_policy_from_bytes(bytes.data(), bytes.size(), &loaded, nullptr), QFLINT_OK);
  ASSERT_EQ(qflint_context_create(loaded, 1, &context, nullptr), QFLINT_OK);
  ASSERT_EQ(qflint_context_sample(context, 7, nullptr), QFLINT_OK);
  EXPECT_EQ(qflint_context_sample(nullptr, 7, nullptr), QFLINT_NULL_POINTER);

  Policy same = greedy.sampling(7);
  Policy other = greedy.sampling(8);
  int like_same = 0;
  int like_other = 0;
  const auto compare = [&] {
    const qflint_observation seen = {nothing.data(), nullptr, nullptr, 1, nullptr, 0};
    for (std::int32_t i = 0, choice = -1; i < 50; ++i) {
      qflint_act_discrete(context, &seen, 1, &choice, nullptr);
      like_same += same.act(nothing).index == choice ? 1 : 0;
      like_other += other.act(nothing).index == choice ? 1 : 0;
    }
  };
  EXPECT_EQ(allocations_in(compare), 0);
  EXPECT_EQ(like_same, 50);
  EXPECT_LT(like_other, 5);
  qflint_context_free(context);
  qflint_policy_free(loaded);
}

}  // namespace
}  // namespace qflint::test
