#include <gtest/gtest.h>

#include "support/messages.h"
#include "support/small_runs.h"

namespace qflint::test {
namespace {

TEST(PresetSettings, AreTheFilesWithTheChangesOnTop) {
  const TemporaryFolder folder;
  write_file(folder / "mine.toml", "steps = 70\ngamma = 0.5\nenv.name = 'acrobot'\nseed = 2");
  const PresetSettings preset((folder / "mine.toml").string(), {"seed=3", "replay.n_step=5"});
  EXPECT_EQ(preset.dqn().gamma, 0.5);
  EXPECT_EQ(preset.dqn().replay.n_step, 5);
  EXPECT_EQ(preset.dqn().batch_size, DqnSettings().batch_size);
  EXPECT_EQ(preset.env().name, "acrobot");
  EXPECT_EQ(preset.train().steps, 70);
  EXPECT_EQ(preset.dqn().seed, 3);
  EXPECT_EQ(preset.train().seed, 3);
}

TEST(PresetSettings, MakeTheAgentThatTheyName) {
  const PresetSettings preset("pendulum", {"agent=td3", "device=cpu"});
  const std::unique_ptr<Env> env = make_env(preset.env());
  Td3 named(env->observation_space(), env->action_space(), preset.actor_critic());
  EXPECT_EQ(bits_of(preset.make_agent(env->observation_space(), env->action_space())->policy()),
            bits_of(named.policy()));
}

TEST(PresetSettings, NameWhatIsWrong) {
  EXPECT_REFUSED(PresetSettings("cartpoel"), "cartpole");
  EXPECT_REFUSED(PresetSettings("cartpole", {"gama=1"}), "did you mean 'gamma'");
  EXPECT_REFUSED((void)PresetSettings("pendulum").dqn(), "sac");
  EXPECT_REFUSED((void)PresetSettings("cartpole").actor_critic(), "dqn");
}

TEST(FinalScore, IsOfTheLastPolicyWhereTheBestIsOfAnother) {
  // The learning rate rises until it ruins the policy, so the last one is not the best.
  SmallRun run("dqn_cartpole",
               {"steps=3000", "evaluation.every=20", "optimizer.final_learning_rate=1"});
  const Progress end = train(*run.agent, run.make, run.config.train).progress;
  Policy last = run.agent->policy();
  const Score expected = evaluate(last, *run.make(), run.config.train.evaluation.episodes,
                                  environment_seed(0, run.agent->environments()));
  EXPECT_EQ(end.final.value().return_mean, expected.return_mean);
  EXPECT_GT(end.best.value().return_mean, expected.return_mean);
}

}  // namespace
}  // namespace qflint::test
