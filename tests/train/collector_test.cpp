// Environments on the device, beside the same ones on the host.
#include "train/collector.h"

#include "support/allocations.h"
#include "support/devices.h"
#include "support/on_host.h"
#include "support/small_runs.h"
#include "train/trainer.h"

namespace qflint::test {
namespace {

using Changes = std::vector<std::string>;

/// Between them, every task that runs on a device, and all that its loop follows there.
const std::vector<std::pair<std::string, Changes>> batched_runs = {
    {"dqn_batch", {}},
    {"dqn_batch", {"env.name=acrobot", "replay.sampler=proportional", "replay.clip_rewards=true"}},
    {"dqn_batch",
     {"env.name=mountaincar", "optimizer.decay_steps=300", "target.unit=steps", "learn_every=25"}},
    {"dqn_batch", {"replay.sampler=semi_stochastic", "replay.first_priority=td_error"}},
    {"dqn_batch", {"env={name='bitflip', bits=3}", "replay.hindsight=future"}},
    {"ppo_cartpole", {}},
    {"ppo_pendulum", {}},
    {"pqn_cartpole", {}},
    {"sac_pendulum", {"environments=9", "normalise=true", "random_steps=40", "learn_every=9"}},
    {"maddpg_tennis",
     {"env.name=spread", "environments=2", "learn_every=16", "noise.kind=ornstein_uhlenbeck"}}};

bool runs_ahead(const SmallRun& run, const EnvFactory& make) {
  const std::unique_ptr<VectorEnv> envs = make_envs(make, run.agent->environments());
  return make_collector(*run.agent, *envs, 0)->runs_ahead();
}

void expect_same(const std::optional<Score>& a, const std::optional<Score>& b, double tolerance) {
  ASSERT_EQ(a.has_value(), b.has_value());
  if (!a || !b) return;
  EXPECT_EQ(a->episodes, b->episodes);
  EXPECT_NEAR(a->return_mean, b->return_mean, tolerance);
  EXPECT_NEAR(a->return_std, b->return_std, tolerance);
  EXPECT_EQ(a->length_mean, b->length_mean);
  EXPECT_EQ(a->success_rate, b->success_rate);
  ASSERT_EQ(a->agent_returns.size(), b->agent_returns.size());
  for (std::size_t i = 0; i < a->agent_returns.size(); ++i) {
    EXPECT_NEAR(a->agent_returns[i], b->agent_returns[i], tolerance);
  }
}

QFLINT_ON_MAIN_DEVICES(CollectorOn);

/// The second call has new environments, so it cuts the episodes that the first left open.
TEST_P(CollectorOn, TheDeviceLearnsWhatTheHostWouldBitForBit) {
  for (auto [name, changes] : batched_runs) {
    SCOPED_TRACE(name + (changes.empty() ? "" : changes[0]));
    changes.push_back("device=" + compute().device);
    SmallRun batched(name, changes);
    SmallRun hosted(name, changes);
    hosted.make = on_host(hosted.make);
    ASSERT_TRUE(runs_ahead(batched, batched.make));
    ASSERT_FALSE(runs_ahead(hosted, hosted.make));
    for (const std::int64_t steps : {130, 270}) {
      const TrainSettings settings = {.steps = steps, .seed = steps, .evaluation = {.episodes = 3}};
      const Progress got = train(*batched.agent, batched.make, settings).progress;
      const Progress expected = train(*hosted.agent, hosted.make, settings).progress;
      EXPECT_GT(got.counts.updates, 0);
      EXPECT_EQ(got.counts.updates, expected.counts.updates);
      EXPECT_EQ(got.counts.episodes, expected.counts.episodes);
      EXPECT_TRUE(bits_of(batched.agent->policy()) == bits_of(hosted.agent->policy()));
      expect_same(got.training, expected.training, 1e-9);
      expect_same(got.final, expected.final, 1e-2);  // A batch's sums are in another order.
    }
  }
}

TEST(Collector, EitherKindResumesTheOthersRun) {
  for (const auto& [name, changes] : batched_runs) {
    const TemporaryFolder folder;
    SmallRun whole(name, changes);
    const Progress expected = whole.train_in(folder / "whole").progress;
    Progress got;
    for (const std::int64_t steps : {50, 100, 150, 240}) {
      SmallRun part(name, changes);
      if (steps % 100 != 0) part.make = on_host(part.make);
      part.config.train.steps = steps;
      got = part.train_in(folder / "parts").progress;
      EXPECT_EQ(got.inexact, "") << name;
      if (steps == 240) {
        EXPECT_TRUE(bits_of(part.agent->policy()) == bits_of(whole.agent->policy())) << name;
      }
    }
    expect_same(got.training, expected.training, 1e-9);
  }
}

TEST(Collector, TheAgentCanBeUsedBetweenTwoRounds) {
  const auto learnt = [](bool hosted) {
    SmallRun run("dqn_batch");
    Agent& agent = *run.agent;
    const std::unique_ptr<VectorEnv> envs = make_envs(hosted ? on_host(run.make) : run.make, 10);
    const std::unique_ptr<Collector> collector = make_collector(agent, *envs, 0);
    Rollout other(run.make, 10, 5);
    for (int round = 1; round <= 30; ++round) {
      collector->step(Learner::of(agent), {});
      if (round % 7 == 0) agent.step(other.step(agent));
      if (round % 4 == 0) agent.learn();
    }
    return bits_of(agent.policy()) + std::to_string(agent.counts().episodes);
  };
  EXPECT_TRUE(learnt(false) == learnt(true));
}

TEST(Collector, AListenerCanReplaceTheAgent) {
  const TemporaryFolder folder;
  const auto learnt = [&](bool reloads) {
    SmallRun run("dqn_batch");
    Dqn& agent = dynamic_cast<Dqn&>(*run.agent);
    const auto reload = [&](const Metrics& /*row*/) {
      agent.save(folder / "agent");
      if (reloads) agent = Dqn::load(folder / "agent", {{"cpu"}});
      return true;
    };
    Trainer(agent, run.make, run.config.train).run({{}, reload});
    return bits_of(agent.policy());
  };
  EXPECT_TRUE(learnt(true) == learnt(false));
}

TEST(Collector, ThreadsChangeNoBit) {
  const auto learnt = [](const char* threads) {
    SmallRun run("dqn_batch", {"env.name=acrobot", "environments=7001", "replay.capacity=30000",
                               "learn_every=7001", "network.hidden=[32,32]", threads});
    train(*run.agent, run.make,
          {.steps = 40'000, .log_every = 40'000, .evaluation = {.episodes = 1}});
    return bits_of(run.agent->policy());
  };
  EXPECT_TRUE(learnt("threads=1") == learnt("threads=3"));
}

TEST(Collector, TakesNoMemoryAsItSteps) {
  if (!counts_allocations()) GTEST_SKIP() << "this build cannot count allocations";
  for (const auto& [name, changes] : batched_runs) {
    const SmallRun run(name, changes);
    const std::unique_ptr<VectorEnv> envs = make_envs(run.make, run.agent->environments());
    const std::unique_ptr<Collector> collector = make_collector(*run.agent, *envs, 0);
    EXPECT_EQ(allocations_in([&] {
                for (int i = 0; i < 60; ++i) collector->step(Learner::of(*run.agent), {});
              }),
              0)
        << name;
  }
}

TEST(Collector, StaysOnTheHostForWhatABatchCannotStandFor) {
  const SmallRun stacked("dqn_batch", {"frames.stack=2"});
  EXPECT_FALSE(runs_ahead(stacked, stacked.make));
  const SmallRun bits("dqn_batch", {"env={name='bitflip', bits=2}"});
  int made = 0;
  EXPECT_FALSE(runs_ahead(bits, [&] { return ++made == 5 ? make_env({}) : bits.make(); }));
}

TEST(Evaluation, SideBySidePlaysTheEpisodesThatWouldComeInTurn) {
  for (const auto& [name, changes] : batched_runs) {
    const SmallRun run(name, changes);
    Policy policy = run.agent->policy();
    for (const std::int64_t max_steps : {0, 9}) {
      const int episodes = max_steps == 0 ? 5 : 300;
      const Score batched = evaluate(policy, *run.make(), episodes, 3, {}, max_steps);
      const Score in_turn = evaluate(policy, *on_host(run.make)(), episodes, 3, {}, max_steps);
      expect_same(batched, in_turn, 1e-2);
      EXPECT_EQ(batched.cut_episodes, in_turn.cut_episodes);
    }
  }
}

}  // namespace
}  // namespace qflint::test
