// Distributional heads, noisy layers, and the ensembles of actor-critics.
#include <cmath>
#include <set>

#include "agents/self_check.h"
#include "policy/model.h"
#include "support/devices.h"
#include "support/messages.h"
#include "support/toy_env.h"

namespace qflint::test {
namespace {

constexpr std::array<float, 2> before_the_gamble = {1, 0};

/// Action 1 pays 10 and ends. Action 0 pays nothing, and then any action pays 40 with a chance of a
/// quarter, or else -20. With a discount of a half, its return is 20 or -10.
Dqn after_gambling(const NetworkSettings& network, const ComputeSettings& compute, int updates) {
  Dqn agent({{2}}, {2},
            {.gamma = 0.5,
             .batch_size = 128,
             .learning_starts = 1'000'000,
             .network = network,
             .optimizer = {.learning_rate = 0.01},
             .target = {.every = 50, .unit = Unit::updates},
             .compute = compute});
  const std::array<float, 2> middle = {0, 1};
  for (int i = 0; i < 64; ++i) {
    agent.step({before_the_gamble, 0, 0, middle});
    agent.step({middle, i / 4 % 2, i % 4 == 0 ? 40.0F : -20.0F, middle, true});
    agent.step({before_the_gamble, 1, 10, middle, true});
  }
  for (int i = 0; i < updates; ++i) agent.learn();
  return agent;
}

QFLINT_ON_REAL_DEVICES(KnownReturns);

TEST_P(KnownReturns, AreFoundByACategoricalHead) {
  const NetworkSettings network = {.hidden = {16},
                                   .distribution = Distribution::categorical,
                                   .atoms = 7,
                                   .value_min = -20,
                                   .value_max = 40};
  Dqn agent = after_gambling(network, compute(), 600);
  Policy policy = agent.policy();
  const std::span<const float> q = policy.values(before_the_gamble);
  EXPECT_NEAR(q[0], -2.5, 1.5);
  EXPECT_NEAR(q[1], 10, 0.5);
  const std::array<double, 14> truth = {0, 0.75, 0, 0, 0.25, 0, 0, 0, 0, 0, 1, 0, 0, 0};
  const std::span<const float> logits = distributions_of(policy);
  for (std::size_t i = 0; i < truth.size(); ++i) {
    double odds_against = 0;
    for (const float other : logits.subspan(i / 7 * 7, 7))
      odds_against += std::exp(other - logits[i]);
    EXPECT_NEAR(1 / odds_against, truth[i], 0.05) << i;
  }
  // The second step's returns lie on the two end atoms, and lose nothing.
  EXPECT_EQ(listed(agent.warnings()), "");
}

/// Huber's loss leaves a quantile up to 1 from the true one.
TEST_P(KnownReturns, AreFoundByAQuantileHead) {
  const NetworkSettings network = {
      .hidden = {16}, .distribution = Distribution::quantile, .atoms = 4};
  Policy policy = after_gambling(network, compute(), 1500).policy();
  std::ignore = policy.values(before_the_gamble);
  const std::array<double, 8> truth = {-10, -10, -10, 20, 10, 10, 10, 10};
  for (std::size_t i = 0; i < truth.size(); ++i) {
    EXPECT_NEAR(distributions_of(policy)[i], truth[i], 1.5) << i;
  }
}

TEST(Atoms, ThatAreTooNarrowAreWarnedOf) {
  NetworkSettings network = {
      .hidden = {}, .distribution = Distribution::categorical, .value_min = -20, .value_max = 5};
  EXPECT_TRUE(
      mentions(listed(after_gambling(network, {"cpu"}, 1).warnings()), "Raise network.value_max"));
  network.value_min = 0;
  network.value_max = 40;
  EXPECT_TRUE(
      mentions(listed(after_gambling(network, {"cpu"}, 1).warnings()), "Lower network.value_min"));
}

TEST(Atoms, ThatCannotWorkAreRefused) {
  const NetworkSettings upside_down = {.distribution = Distribution::categorical, .value_min = 10};
  EXPECT_REFUSED(Dqn({{2}}, {2}, {.network = upside_down}), "value_min must be below");
  const NetworkSettings quantiles = {.distribution = Distribution::quantile};
  EXPECT_REFUSED(Dqn({{2}}, {9999}, {.network = quantiles}), "network.atoms times the actions");
  EXPECT_REFUSED(Pqn({{2}}, {2}, {.network = quantiles}), "are for dqn, not pqn");
  EXPECT_REFUSED(Ppo({{2}}, {2}, {.network = {.noisy = true}}), "are for dqn, not ppo");
}

QFLINT_ON_MAIN_DEVICES(NoisyLayers);

TEST_P(NoisyLayers, ExploreWithNoEpsilonAndAreLeftOutOfThePolicy) {
  DqnSettings settings = {.network = {.hidden = {8}, .noisy = true},
                          .epsilon = {.start = 0, .end = 0},
                          .compute = compute()};
  Dqn agent({{2}}, {4}, settings);
  Policy policy = agent.policy();
  std::set<int> explored;
  for (int i = 0; i < 20; ++i) {
    explored.insert(agent.act(before_the_gamble).index);
    EXPECT_EQ(agent.act(before_the_gamble, {.explore = false}).index,
              policy.act(before_the_gamble).index);
  }
  EXPECT_GT(explored.size(), 1);

  settings.network.noisy = false;
  EXPECT_EQ(bits_of(policy), bits_of(Dqn({{2}}, {4}, settings).policy()));
}

TEST(PolicyAverage, FollowsTheWeightsAndLeavesLearningAlone) {
  DqnSettings settings = {
      .batch_size = 4, .learning_starts = 99, .optimizer = {.learning_rate = 0.1}};
  Player plain(toy(), settings);
  settings.policy_average = 0.25;
  Player averaged(toy(), settings);
  std::vector<float> expected = model_of(plain.agent.policy())->block();
  for (int i = 0; i < 5; ++i) {
    for (Player* player : {&plain, &averaged}) {
      player->play(3);
      player->agent.learn();
    }
    const std::vector<float> online = model_of(plain.agent.policy())->block();
    std::ranges::transform(expected, online, expected.begin(),
                           [](float a, float b) { return std::lerp(a, b, 0.25F); });
  }
  EXPECT_EQ(averaged.agent.stats().loss_sum, plain.agent.stats().loss_sum);
  const auto is_near = [](float a, float b) { return std::abs(a - b) < 1e-6; };
  EXPECT_TRUE(std::ranges::equal(model_of(averaged.agent.policy())->block(), expected, is_near));
}

QFLINT_ON_MAIN_DEVICES(NewerUpdates);

TEST_P(NewerUpdates, AgreeWithTheCpuForQNetworks) {
  for (const Distribution distribution :
       {Distribution::none, Distribution::categorical, Distribution::quantile}) {
    DqnSettings settings = {
        .double_q = true, .batch_size = 9, .compute = compute(), .munchausen = {0.9}};
    settings.network = {.hidden = {7},
                        .dueling = true,
                        .factored = true,
                        .distribution = distribution,
                        .atoms = 5,
                        .noisy = true};
    EXPECT_NO_THROW(check_against_cpu({settings, {{3}}, {.count = 6, .factors = {2, 3}}}));
  }
}

TEST_P(NewerUpdates, AgreeWithTheCpuForEnsembles) {
  using enum ActorCritic::Algorithm;
  for (const auto algorithm : {td3, sac, tqc}) {
    const ActorCriticSettings settings = {.batch_size = 9,
                                          .actor = {.hidden = {7}},
                                          .critic = {.hidden = {6}, .layer_norm = true},
                                          .compute = compute(),
                                          .tqc = {5, 1},
                                          .ensemble = {4, algorithm == tqc ? 0 : 2}};
    EXPECT_NO_THROW(check_against_cpu(
        {ActorCriticVariant{settings, algorithm}, {{3}}, {.low = {-1, 0}, .high = {1, 2}}}));
  }
}

TEST(Ensembles, ThatCannotWorkAreRefused) {
  const ActionSpace push = {.low = {-1}, .high = {1}};
  EXPECT_REFUSED(Sac({{2}}, push, {.ensemble = {.subset = 3}}), "but there are 2 critics");
  EXPECT_REFUSED(Tqc({{2}}, push, {.ensemble = {.subset = 1}}), "it has no ensemble.subset");
  EXPECT_REFUSED(Tqc({{2}}, push, {.tqc = {4, 4}}), "tqc.dropped must be below");
}

}  // namespace
}  // namespace qflint::test
