// The whole loop on the GPU, as the emulator counts it.
#include <cuda_runtime.h>

#include "gpu.h"
#include "qflint/qflint.hpp"
#include "simt/simt.h"
#include "support/walk.h"
#include "train/trainer.h"

namespace qflint::test {
namespace {

const EnvFactory cartpole = [] { return make_env({}); };

void expect_only_graphs(Agent& agent, const EnvFactory& make, int launches = 5) {
  const std::unique_ptr<VectorEnv> envs = make_envs(make, agent.environments());
  const std::unique_ptr<Collector> collector = make_collector(agent, *envs, 0);
  for (int i = 0; i < 14; ++i) collector->step(Learner::of(agent), {});
  simt::take_counts();
  for (int i = 0; i < 5; ++i) collector->step(Learner::of(agent), {});
  const simt::Counts counts = simt::take_counts();
  EXPECT_EQ(counts, (simt::Counts{.graph_launches = launches, .graph_nodes = counts.graph_nodes}));
  EXPECT_GT(agent.counts().updates, 5);
}

TEST(CudaLoop, ARoundIsOneLaunchWithNoCopyAndNoWait) {
  DqnSettings settings = {.environments = 12,
                          .batch_size = 8,
                          .learn_every = 12,
                          .network = {.hidden = {8}},
                          .optimizer = {.decay_steps = 1000},
                          .target = {.every = 2, .unit = Unit::episodes},
                          .replay = {.capacity = 600, .sampler = Sampler::proportional},
                          .compute = {"cuda"}};
  Dqn balancer({{4}}, {2}, settings);
  expect_only_graphs(balancer, cartpole);
  Dqn walker(Walk::observation_space(), Walk::action_space(), settings);
  expect_only_graphs(walker, dynamics::factory(Walk()));

  const EnvFactory bits = [] { return make_env({.name = "bitflip", .bits = 4}); };
  settings.replay.hindsight = Hindsight::future;
  Dqn flipper(bits()->observation_space(), {4}, settings);
  expect_only_graphs(flipper, bits);

  const EnvFactory pendulum = [] { return make_env({.name = "pendulum"}); };
  Td3 swinger({{3}}, pendulum()->action_space(),
              {.environments = 3,
               .batch_size = 4,
               .learn_every = 3,
               .normalise = true,
               .actor = {.hidden = {4}},
               .critic = {.hidden = {4}},
               .replay = {.capacity = 600},
               .compute = {"cuda"}});
  expect_only_graphs(swinger, pendulum);
}

TEST(CudaLoop, ARolloutAddsALaunchForItsReturnsAndOneForEachEpoch) {
  const RolloutSettings rollout = {
      .steps = 3, .minibatches = 2, .epochs = 2, .normalise_rewards = true};
  Ppo ppo({{4}}, {2},
          {.environments = 4, .rollout = rollout, .network = {.hidden = {8}}, .compute = {"cuda"}});
  Pqn pqn({{4}}, {2},
          {.environments = 4, .rollout = rollout, .network = {.hidden = {8}}, .compute = {"cuda"}});
  expect_only_graphs(ppo, cartpole, 5 + 2 * 3);
  expect_only_graphs(pqn, cartpole, 5 + 2 * 3);
}

TEST(CudaLoop, AStepAndAnUpdateAreSixteenNodes) {
  const simt::Configured h100({.multiprocessors = 132});
  Dqn agent({{4}}, {2},
            {.environments = 256, .batch_size = 256, .learn_every = 256, .compute = {"cuda"}});
  const std::unique_ptr<VectorEnv> envs = make_envs(cartpole, 256);
  const std::unique_ptr<Collector> collector = make_collector(agent, *envs, 0);
  collector->step(Learner::of(agent), {});
  simt::take_counts();
  collector->step(Learner::of(agent), {});
  EXPECT_EQ(simt::take_counts().graph_nodes, 16);
}

/// The rows come ten times as far apart in the second run. So whatever it copies or waits for
/// belongs to a row, and none of it to the steps between.
TEST(CudaLoop, TrainingCopiesOnlyForItsRows) {
  const auto between_rows = [](std::int64_t every) {
    Dqn agent({{4}}, {2},
              {.environments = 4,
               .batch_size = 4,
               .learn_every = 4,
               .network = {.hidden = {4}},
               .compute = {"cuda"}});
    simt::Counts latest;
    const auto on_row = [&](const Metrics& row) {
      const simt::Counts counts = simt::take_counts();
      if (row.counts.steps == 2 * every) latest = counts;
      return true;
    };
    Trainer(agent, cartpole,
            {.steps = 3 * every, .log_every = every, .evaluation = {.episodes = 1}})
        .run({{}, on_row});
    EXPECT_EQ(latest.graph_launches, every / 4);
    latest.graph_launches = latest.graph_nodes = 0;
    return latest;
  };
  EXPECT_EQ(between_rows(16), between_rows(160));
}

TEST(CudaLoop, CartPoleIsLearntWithItsEnvironmentsOnTheGpu) {
  Dqn agent({{4}}, {2},
            {.environments = 16,
             .gamma = 0.995,
             .double_q = true,
             .loss = Loss::squared,
             .batch_size = 32,
             .learn_every = 16,
             .network = {.hidden = {32, 32}, .dueling = true},
             .optimizer = {.learning_rate = 0.01},
             .target = {.every = 20, .unit = Unit::updates},
             .epsilon = {.end = 0.3, .duration = 3000},
             .replay = {.n_step = 24},
             .compute = {"cuda"}});
  Policy policy =
      train(agent, cartpole,
            {.steps = 64'000, .evaluation = {.every = 800, .episodes = 50, .stop_at = 499}})
          .policy;
  EXPECT_GE(evaluate(policy, *cartpole(), 100, 1000).return_mean, 475);
  testing::Test::RecordProperty("steps", static_cast<int>(agent.counts().steps));
}

}  // namespace
}  // namespace qflint::test
