#include "agents/self_check.h"

#include <gtest/gtest.h>

#include "support/devices.h"
#include "support/messages.h"
#include "support/small_runs.h"

namespace qflint::test {
namespace {

DqnSettings small_on(const char* device = "cpu") {
  return {.batch_size = 8, .network = {.hidden = {16}}, .compute = {.device = device}};
}

/// What is held against an agent with these settings, where a learning rate of 100 is right.
std::string objection(DqnSettings settings, double learning_rate,
                      Precision precision = Precision::fp32) {
  DqnSettings expected = small_on();
  expected.learning_starts = settings.learning_starts = 1000;
  expected.optimizer = {.learning_rate = 100, .epsilon = 100};
  settings.optimizer = {.learning_rate = learning_rate, .epsilon = 100};
  Player reference(toy(), expected);
  Player candidate(toy(), settings);
  const Policy before = reference.agent.policy();
  for (Player* player : {&reference, &candidate}) {
    player->play(20);
    player->agent.learn();
  }
  try {
    compare_updates(before, reference.agent, candidate.agent, precision);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(SelfCheck, AcceptsAnotherDeviceAndRejectsAnAgentThatDisagrees) {
  EXPECT_EQ(objection(small_on("eigen"), 100), "");
  EXPECT_TRUE(
      mentions(objection(small_on(), 110), "the gradient of layers.0.weight is off by 10%"));
  DqnSettings squared = small_on();
  squared.loss = Loss::squared;
  EXPECT_TRUE(mentions(objection(squared, 100), "the loss is"));
}

TEST(SelfCheck, AllowsMoreInALowerPrecisionButNotEverything) {
  EXPECT_EQ(objection(small_on(), 110, Precision::tf32), "");
  EXPECT_TRUE(mentions(objection(small_on(), 120, Precision::tf32), "off by 20%"));
  EXPECT_EQ(objection(small_on(), 120, Precision::bf16), "");
  EXPECT_TRUE(mentions(objection(small_on(), 140, Precision::bf16), "off by 40%"));
}

TEST(SelfCheck, RejectsAnAgentThatActsOtherwise) {
  for (const char* name : {"dqn_bitflip", "sac_pendulum"}) {
    const SmallRun reference(name);
    EXPECT_NO_THROW(compare_actions(*reference.agent, *SmallRun(name, {"device=eigen"}).agent));
    EXPECT_THROW(compare_actions(*reference.agent, *SmallRun(name, {"seed=1"}).agent), Error);
  }
}

QFLINT_ON_MAIN_DEVICES(SelfCheckOn);

/// On a GPU, only convolutions and wide layers are rounded.
TEST_P(SelfCheckOn, PassesInEveryPrecision) {
  const std::string device = "device=" + compute().device;
  for (const char* precision : {"precision=tf32", "precision=bf16"}) {
    for (const SmallRun& run :
         {SmallRun("dqn_paddle", {device, precision}), SmallRun("ppo_paddle", {device, precision}),
          SmallRun("ppo_pendulum", {device, precision, "ppo.value=0", "critic.hidden=[260,8]"}),
          SmallRun("sac_pendulum", {device, precision, "critic.hidden=[260,8]"})}) {
      EXPECT_NO_THROW(check_against_cpu(Learner::of(*run.agent).config())) << precision;
    }
  }
}

}  // namespace
}  // namespace qflint::test
