#include "policy/model.h"
#include "support/devices.h"
#include "support/messages.h"
#include "support/small_runs.h"

namespace qflint::test {
namespace {

constexpr std::array<float, 1> shown = {1};
constexpr std::array<float, 1> played = {-1};

/// With no discount and a Q that stays 0, a batch's loss is the mean of its rewards' squares.
Dqn reward_reader(DqnSettings settings) {
  settings.loss = Loss::squared;
  settings.network.hidden = {};
  settings.optimizer.frozen_updates = 1'000'000;
  settings.batch_size = 8;
  Dqn agent({{1}}, {1}, settings);
  const std::shared_ptr<const PolicyModel> model = model_of(agent.policy());
  agent.set_weights(policy_of(
      std::make_shared<PolicyModel>(model->settings, std::vector<float>(model->network.size()))));
  return agent;
}

QFLINT_ON_MAIN_DEVICES(Demonstrated);

TEST_P(Demonstrated, StepsFillTheirShareAndAreNeverOverwritten) {
  for (const Sampler sampler :
       {Sampler::uniform, Sampler::proportional, Sampler::semi_stochastic}) {
    Dqn agent = reward_reader({.replay = {.capacity = 24, .sampler = sampler},
                               .compute = compute(),
                               .demonstrations = {0.25}});
    agent.add_demonstrations(std::vector(3, Transition{shown, 0, 2, shown, true}));
    agent.learn();
    EXPECT_EQ(agent.stats().loss, 4);
    for (int i = 0; i < 40; ++i) agent.step({played, 0, 0, played, true});
    EXPECT_EQ(agent.stats().loss, 1);
    EXPECT_EQ(agent.demonstrations(), 3);
  }
}

/// The first call's window must not run on into the second's steps, though they start where it
/// ends.
TEST_P(Demonstrated, StepsCanBeAddedAtAnyTime) {
  Dqn agent = reward_reader(
      {.gamma = 1, .replay = {.n_step = 5}, .compute = compute(), .demonstrations = {1}});
  for (int i = 0; i < 20; ++i) agent.step({played, 0, 7, played, true});
  EXPECT_EQ(agent.stats().loss, 49);
  for (int count = 1; count < 20; ++count) {
    agent.add_demonstrations(std::array{Transition{shown, 0, 3, shown}});
    agent.step({played, 0, 7, played, true});
    ASSERT_EQ(agent.stats().loss, 9);
    ASSERT_EQ(agent.demonstrations(), count);
  }
}

TEST_P(Demonstrated, StepsAreInACheckpoint) {
  const TemporaryFolder folder;
  SmallRun run("dqn_rainbow",
               {"device=" + compute().device, "demonstrations.cloning=1", "steps=24"});
  Agent& agent = *run.agent;
  const std::array<float, 4> seen = {0.1F, 0, -0.1F, 0};
  agent.add_demonstrations(std::vector(5, Transition{seen, 1, 1, seen}));
  agent.learn();
  train(agent, run.make, run.config.train);
  agent.save(folder / "whole");
  agent.save(folder / "small", {.replay = false});
  EXPECT_EQ(Agent::load(folder / "small", {compute()})->demonstrations(), 5);

  const std::unique_ptr<Agent> loaded = Agent::load(folder / "whole", {compute()});
  for (Agent* each : {&agent, loaded.get()}) {
    each->learn();
    each->add_demonstrations(std::vector(9, Transition{seen, 0, 2, seen}));
    each->learn();
  }
  EXPECT_EQ(bits_of(loaded->policy()), bits_of(agent.policy()));

  forge(folder / "whole",
        [](Safetensors& file) { element<std::int64_t>(file, "replay.demonstrations.slots") = 5; });
  EXPECT_REFUSED(std::ignore = Agent::load(folder / "whole"), "demonstrations");
}

TEST(Demonstrations, ABadRowIsNamedAndNoneIsStored) {
  Td3 agent({{1}}, {.low = {-1}, .high = {1}});
  const std::array<float, 1> too_far = {1.5};
  const std::array<float, 1> not_finite = {NAN};
  const auto add_after_two = [&](const Transition& bad) {
    const Transition good = {shown, played, 0, shown};
    agent.add_demonstrations(std::array{good, good, bad});
  };
  EXPECT_REFUSED(add_after_two({shown, too_far, 0, shown}),
                 "row 2 of the demonstrations, value 0 of the action is 1.5");
  EXPECT_REFUSED(add_after_two({shown, played, INFINITY, shown}),
                 "row 2 of the demonstrations, the reward");
  EXPECT_REFUSED(add_after_two({shown, played, 0, not_finite}), "row 2");
  EXPECT_EQ(agent.demonstrations(), 0);
  EXPECT_REFUSED(agent.learn(), "no complete transition");

  Dqn chooser({{1}}, {2, true});
  const std::array<std::uint8_t, 2> mask = {1, 0};
  EXPECT_REFUSED(chooser.add_demonstrations(
                     std::array{Transition{Observation(shown).with_mask(mask), 1, 0, shown}}),
                 "its mask forbids");
  EXPECT_REFUSED(Ppo({{1}}, {2}).add_demonstrations({}), "only from its own rollouts");
}

TEST(Demonstrations, MoveATargetWhoseIntervalIsInSteps) {
  Dqn agent({{1}}, {1},
            {.gamma = 0.5,
             .network = {.hidden = {}},
             .optimizer = {.learning_rate = 0.02},
             .target = {.every = 20}});
  agent.add_demonstrations(std::array{Transition{shown, 0, 1, shown}});
  for (int i = 0; i < 600; ++i) agent.learn();
  EXPECT_NEAR(agent.policy().values(shown)[0], 2, 0.01);
}

TEST(Demonstrations, AreSeenByTheNormaliser) {
  Sac agent({{1}}, {.low = {-1}, .high = {1}}, {.batch_size = 3, .normalise = true});
  const std::array<float, 1> far = {9};
  agent.add_demonstrations(std::vector(4, Transition{shown, played, 0, shown}));
  agent.add_demonstrations(std::vector(4, Transition{far, played, 0, far}));
  EXPECT_EQ(model_of(agent.policy())->normalisation, (std::vector{5.0F, 0.25F}));
}

TEST(Demonstrations, CloningWithNoneIsWarnedOf) {
  Player player(toy(), {.batch_size = 4, .demonstrations = {.cloning = 1}});
  player.play(9);
  EXPECT_TRUE(mentions(listed(player.agent.warnings()), "add_demonstrations"));
}

}  // namespace
}  // namespace qflint::test
