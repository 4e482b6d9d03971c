#include <cmath>
#include <stdexcept>

#include "support/devices.h"
#include "support/messages.h"
#include "support/toy_env.h"

namespace qflint::test {
namespace {

using Mask = std::array<std::uint8_t, 3>;

constexpr std::array<float, 9> here = {1, 0, 0, 0, 1, 1, 0.5F, 0.25F, 0};
constexpr std::array<float, 9> there = {1, 1, 0, 0, 1, 1, 0, 0.75F, 1};
constexpr double rounding = 1e-5;  // Of values near 1, over a few short sums of floats.

std::vector<float> values_of(Dqn& agent, const Observation& observation) {
  Policy policy = agent.policy();
  const std::span<const float> values = policy.values(observation);
  return {values.begin(), values.end()};
}

/// Qtarget(there, action), from the TD errors of a step that ends and one that does not.
double target_value(Dqn& agent, int action = 0) {
  Mask only = {};
  only.at(action) = 1;
  const Observation next = Observation(there).with_mask(only);
  return (agent.td_error({here, 0, 0, next, true}) - agent.td_error({here, 0, 0, next})) / 0.5;
}

class DqnTest : public DeviceTest {
 protected:
  DqnSettings settings = {.gamma = 0.5,
                          .batch_size = 2,
                          .network = {.hidden = {8}},
                          .optimizer = {.learning_rate = 0.02},
                          .target = {.every = 0},
                          .replay = {.capacity = 200},
                          .compute = compute()};
};

QFLINT_ON_DEVICES(DqnAgent, DqnTest, main_devices());

TEST_P(DqnAgent, ActsAndExploresAmongLegalActions) {
  Player player(toy(true), settings);
  const std::vector<float> q = values_of(player.agent, here);
  for (int forbidden = 0; forbidden < 3; ++forbidden) {
    Mask mask = {1, 255, 2};
    mask.at(forbidden) = 0;
    const Observation observation = Observation(here).with_mask(mask);
    const int one = (forbidden + 1) % 3;
    const int other = (forbidden + 2) % 3;
    const int best = q[one] > q[other] ? one : other;
    EXPECT_EQ(player.agent.act(observation, {.explore = false}).index, best);
    EXPECT_EQ(player.agent.policy().act(observation).index, best);

    std::array<int, 3> chosen = {};
    for (int i = 0; i < 4000; ++i) ++chosen.at(player.agent.act(observation, {.epsilon = 1}).index);
    EXPECT_EQ(chosen.at(forbidden), 0);
    EXPECT_NEAR(chosen.at(one), 2000, 5 * std::sqrt(4000 * 0.5 * 0.5));
  }
}

TEST_P(DqnAgent, GivesTheTdErrorOfItsEquation) {
  for (const bool double_q : {false, true}) {
    settings.double_q = double_q;
    Player player(toy(true), settings);
    Dqn& agent = player.agent;
    const std::vector<float> target = values_of(agent, there);  // It starts as a copy, and stays.
    player.play(20);
    const std::vector<float> chooser = double_q ? values_of(agent, there) : target;
    const double bootstrap = target[std::ranges::max_element(chooser) - chooser.begin()];
    const double q = values_of(agent, here)[1];
    EXPECT_NEAR(agent.td_error({here, 1, 2, there}), q - 2 - 0.5 * bootstrap, rounding);
    EXPECT_NEAR(agent.td_error({here, 1, 2, there, false, true}), q - 2 - 0.5 * bootstrap,
                rounding);
    EXPECT_NEAR(agent.td_error({here, 1, 2, there, true, true}), q - 2, rounding);
    for (int action = 0; action < 3; ++action) {
      EXPECT_NEAR(target_value(agent, action), target[action], rounding);
    }
  }
}

TEST_P(DqnAgent, UpdatesItsTargetAndSetsItsWeightsOnRequest) {
  Player player(toy(true), settings);
  Dqn& agent = player.agent;
  const Policy first = agent.policy();
  const double start = values_of(agent, there)[0];
  player.play(10);
  const double online = values_of(agent, there)[0];
  ASSERT_GT(std::abs(online - start), 100 * rounding);
  agent.update_target(0);
  EXPECT_NEAR(target_value(agent), start, rounding);
  agent.update_target();
  EXPECT_NEAR(target_value(agent), online, rounding);
  agent.set_weights(first);
  EXPECT_TRUE(bits_of(agent.policy()) == bits_of(first));
  EXPECT_NEAR(target_value(agent), start, rounding);
}

TEST_P(DqnAgent, BlendsItsTargetByTau) {
  settings.network.hidden = {};  // With one layer, values blend as the weights do.
  Player player(toy(true), settings);
  const double start = target_value(player.agent);
  player.play(10);
  player.agent.update_target(0.25);
  EXPECT_NEAR(target_value(player.agent), 0.25 * values_of(player.agent, there)[0] + 0.75 * start,
              rounding);
}

TEST_P(DqnAgent, SyncsItsTargetWhenAnIntervalIsCrossed) {
  settings.environments = 4;
  settings.target = {.every = 10};
  Player player(toy(true), settings);
  std::vector<std::int64_t> syncs;
  for (int i = 0; i < 10; ++i) {
    if (player.agent.counts().steps == 16) {  // The interval outlasts a save and a load.
      const TemporaryFolder folder;
      player.agent.save(folder / "agent");
      player.agent = Dqn::load(folder / "agent", {compute()});
    }
    const double before = target_value(player.agent);
    player.play(1);
    if (std::abs(target_value(player.agent) - before) <= rounding) continue;
    syncs.push_back(player.agent.counts().steps);
    EXPECT_NEAR(target_value(player.agent), values_of(player.agent, there)[0], rounding);
  }
  EXPECT_EQ(syncs, (std::vector<std::int64_t>{12, 20, 32, 40}));
}

TEST_P(DqnAgent, FollowsItsSchedules) {
  settings.learning_starts = 40;
  settings.learn_every = 5;
  settings.updates = 2;
  settings.epsilon = {.start = 1, .end = 0.1, .duration = 100};
  Player linear(toy(), settings);
  settings.epsilon = {Schedule::Kind::multiplicative, 1, 0.01, 0, 0.5, Unit::updates};
  Player multiplicative(toy(), settings);
  for (Player* player : {&linear, &multiplicative}) player->play(50);
  EXPECT_EQ(linear.agent.counts().updates, 6);  // At steps 40, 45 and 50.
  EXPECT_DOUBLE_EQ(linear.agent.exploration(), 0.55);
  EXPECT_DOUBLE_EQ(multiplicative.agent.exploration(), 1.0 / 64);
  multiplicative.play(5);
  EXPECT_DOUBLE_EQ(multiplicative.agent.exploration(), 0.01);
}

TEST_P(DqnAgent, IsUnchangedByRefusalsAndQuestions) {
  settings.environments = 2;
  settings.frames.stack = 2;
  settings.epsilon = {.start = 0.5, .end = 0.5};
  settings.replay.sampler = Sampler::proportional;
  Player plain(toy(true), settings);
  Player pestered(toy(true), settings);
  Dqn& agent = pestered.agent;
  EXPECT_REFUSED(agent.learn(), "no complete transition");
  pestered.play(4);

  std::array<float, 9> poisoned = here;
  poisoned[4] = NAN;
  const std::array<std::uint8_t, 9> bytes = {};
  const Mask none = {};
  const std::pair<Observation, const char*> bad_observations[] = {
      {poisoned, "value 4 of the observation is nan"},
      {std::span(here).first(8), "shape 3x3 (9 values), but got 8"},
      {Observation(here).with_shape({9, 1}), "shape 3x3, but got 9x1"},
      {bytes, "float32, but got uint8"},
      {Observation(here).with_mask(none), "no legal action"},
      {Observation(here).with_mask(bytes), "a mask of 3 actions, but got 9"}};
  const Transition good = {here, 0, 0, there};
  const auto step_with = [&](const Transition& second) { agent.step(std::array{good, second}); };
  std::array<Action, 2> actions;
  for (const auto& bad : bad_observations) {
    EXPECT_REFUSED(agent.act(std::array{Observation(here), bad.first}, actions), bad.second);
    EXPECT_REFUSED(step_with({bad.first, 0, 0, there}), bad.second);
    EXPECT_REFUSED(step_with({here, 0, 0, bad.first}), bad.second);
  }
  const std::array<Observation, 2> both = {here, there};
  EXPECT_REFUSED(step_with({here, 3, 0, there}), "action 3");
  EXPECT_REFUSED(step_with({here, 0, INFINITY, there}), "the reward is inf");
  EXPECT_REFUSED(agent.step(good), "2 environments");
  EXPECT_REFUSED(agent.act(both, actions, {.epsilon = NAN}), "epsilon");
  EXPECT_REFUSED(agent.update_target(1.5), "tau");
  EXPECT_REFUSED(agent.set_weights(Player(toy(), {}).agent.policy()), "3x3x1 in place of 3x3x2");
  agent.act(both, actions, {.explore = false});
  std::ignore = agent.td_error(good);

  pestered.play(4);
  plain.play(8);
  EXPECT_EQ(agent.counts().steps, plain.agent.counts().steps);
  EXPECT_TRUE(bits_of(agent.policy()) == bits_of(plain.agent.policy()));
}

TEST_P(DqnAgent, CarriesOnAfterItsJudgeThrows) {
  settings.replay.hindsight = Hindsight::future;
  settings.learning_starts = 1000;
  Player plain(toy(false, Goal::Match::custom), settings);
  bool throws = true;
  ObservationSpace space = ToyEnv(false, Goal::Match::custom).observation_space();
  space.goal.value().judge = [&](auto... arguments) {
    if (throws) throw std::domain_error("the judge's own error");
    ToyEnv::judge(arguments...);
  };
  Dqn agent(space, {3}, settings);
  for (int i = 0; i < 12; ++i) {
    const std::span<const Transition> transitions = plain.rollout.step(plain.agent);
    plain.agent.step(transitions);
    agent.step(transitions);
  }
  EXPECT_THROW(agent.learn(), std::domain_error);
  throws = false;
  agent.learn();
  plain.agent.learn();
  EXPECT_EQ(agent.counts().updates, 1);
  EXPECT_TRUE(bits_of(agent.policy()) == bits_of(plain.agent.policy()));
}

TEST_P(DqnAgent, MakesUpATargetUpdateThatAThrowingJudgeCutOff) {
  settings.replay.hindsight = Hindsight::future;
  settings.learn_every = 40;
  settings.target = {.every = 40};
  Player source(toy(false, Goal::Match::custom), settings);
  bool throws = false;
  ObservationSpace space = ToyEnv(false, Goal::Match::custom).observation_space();
  space.goal.value().judge = [&](auto... arguments) {
    if (throws) throw std::domain_error("the judge's own error");
    ToyEnv::judge(arguments...);
  };
  Dqn agent(space, {3}, settings);
  const auto step = [&] { agent.step(source.rollout.step(source.agent)); };
  while (agent.counts().steps < 39) step();
  agent.learn();
  throws = true;
  EXPECT_THROW(step(), std::domain_error);
  step();

  const std::vector<float> state(space.size(), 1);
  const Transition probe = {.observation = state, .action = 0, .next_observation = state};
  const float td_error = agent.td_error(probe);
  agent.update_target();
  EXPECT_EQ(agent.td_error(probe), td_error);
}

TEST(DqnExploration, HoldsARandomActionUntilItsTimeAMaskOrTheEpisodeEndsIt) {
  constexpr int choices = 1000;
  const std::array<float, 1> state = {0};
  const Exploration always = {.epsilon = 1};
  const auto make = [](int hold) {
    return Dqn({{1}}, {choices},
               {.hold_random = hold, .network = {.hidden = {}}, .compute = {.device = "cpu"}});
  };
  Dqn agent = make(9);
  int changes = 0;
  for (int i = 0, last = -1; i < 10'000; ++i) {
    const int action = agent.act(state, always).index;
    changes += std::exchange(last, action) != action ? 1 : 0;
  }
  EXPECT_NEAR(changes, 2000, 100);  // Holds of 5 steps on average; 4 standard deviations.

  Dqn stubborn = make(1'000'000);
  const int first = stubborn.act(state, always).index;
  EXPECT_NE(stubborn.act(state, {.explore = false}).index, first);
  EXPECT_EQ(stubborn.act(state, always).index, first);
  stubborn.step(
      {.observation = state, .action = first, .next_observation = state, .truncated = true});
  const int second = stubborn.act(state, always).index;
  EXPECT_NE(second, first);
  std::vector<std::uint8_t> mask(choices, 1);
  mask[second] = 0;
  EXPECT_NE(stubborn.act(Observation(state).with_mask(mask), always).index, second);
}

TEST(DqnMemory, RefusesAReplayThatCannotFitWithItsSize) {
  const DqnSettings settings = {
      .frames = {.stack = 4}, .replay = {.capacity = 1'000'000'000}, .compute = {.device = "cpu"}};
  const std::string message = refusal([&] { Player(built_in({.name = "paddle"}), settings); });
  // A thousand million slots of under 7.3 kB, however deep the stack.
  ASSERT_TRUE(mentions(message, " TB, but cpu has"));
  const double terabytes = std::stod(message.substr(message.find("needs ") + 6));
  EXPECT_GT(terabytes, 84 * 84 / 1000.0);
  EXPECT_LE(terabytes, 7.3);
}

}  // namespace
}  // namespace qflint::test
