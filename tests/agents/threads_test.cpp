#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "kernels/simd/thread_pool.h"
#include "support/small_runs.h"

namespace qflint::test {
namespace {

TEST(ThreadPool, RunsEachTaskOnceAndEachThreadAlone) {
  for (const int threads : {1, 2, 3, 8}) {
    kernels::simd::ThreadPool pool(threads);
    // Plain memory, so that the thread sanitizer sees any order that the pool fails to keep.
    std::vector<int> runs(40);
    std::vector<int> by_thread(threads);
    int expected = 0;
    for (int round = 0; round < 3000; ++round) {
      const int tasks = round * 7 % 41;
      std::ranges::fill(runs, 0);
      // Now and then the workers fall asleep, or the caller does.
      const auto doze = [] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); };
      if (round % 300 == 0) doze();
      pool.run(tasks, [&](int task, int thread) {
        if (round % 300 == 1) doze();
        ++runs.at(task);
        ++by_thread.at(thread);
      });
      ASSERT_EQ(std::count(runs.begin(), runs.begin() + tasks, 1), tasks) << round;
      expected += tasks;
    }
    for (const int count : by_thread) expected -= count;
    EXPECT_EQ(expected, 0);
  }
}

TEST(ThreadPool, UsesEveryThread) {
  for (int repeat = 0; repeat < 20; ++repeat) {
    kernels::simd::ThreadPool pool(3);
    std::atomic<int> arrived = 0;
    std::array<int, 3> tasks_of_thread = {};
    pool.run(3, [&](int /*task*/, int thread) {
      ++tasks_of_thread.at(thread);
      for (++arrived; arrived < 3;) std::this_thread::yield();
    });
    EXPECT_EQ(tasks_of_thread, (std::array{1, 1, 1}));
  }
}

TEST(Threads, DoNotChangeWhatAConvolutionalAgentLearns) {
  const auto learn = [](int threads, int seed) {
    DqnSettings settings = {.seed = seed, .double_q = true, .batch_size = 33, .learn_every = 2};
    settings.network = {.convolutions = {{16, {8}, {4}}, {32, {3}, {1}, Padding::same}},
                        .hidden = {130},
                        .dueling = true};
    settings.frames.stack = 2;
    settings.optimizer.max_gradient_norm = 0.01;
    settings.epsilon.duration = 20;
    settings.replay = {.capacity = 100, .sampler = Sampler::proportional};
    settings.compute = {.device = "cpu", .threads = threads};
    Player player(built_in({.name = "paddle", .height = 48, .width = 44}), settings);
    player.play(42);
    EXPECT_GE(player.agent.counts().updates, 4);
    return bits_of(player.agent.policy());
  };
  const std::string expected = learn(1, 0);
  for (const int threads : {2, 3}) EXPECT_TRUE(learn(threads, 0) == expected) << threads;
  EXPECT_FALSE(learn(1, 1) == expected);
}

/// Each is large enough for waves of networks, blocks of rows, partial sums or shared storing.
TEST(Threads, DoNotChangeWhatAWholeRunLearns) {
  using Words = std::vector<std::string>;
  const auto learn = [](const Words& words, int threads) {
    Words changes(words.begin() + 1, words.end());
    changes.insert(changes.end(), {"device=cpu", "evaluation.every=0", "evaluation.episodes=1",
                                   "threads=" + std::to_string(threads)});
    Value document = load_document(words[0]);
    for (const std::string& change : changes) override_setting(document, change);
    const RunConfig config = read_config(document);
    const EnvFactory make = built_in(config.env);
    const std::unique_ptr<Agent> agent = make_agent(config.agent, *make());
    train(*agent, make, config.train);
    EXPECT_GE(agent->counts().updates, 2) << words[0];
    return bits_of(agent->policy());
  };
  for (Words words :
       {Words{"pendulum", "batch_size=260", "learning_starts=260", "steps=263"},
        {"cartpole", "environments=600", "batch_size=1030", "double_q=true",
         "network.hidden=[64,48]", "learn_every=600", "replay.n_step=1", "learning_starts=1200",
         "steps=2400"},
        {"spread", "batch_size=256", "learn_every=1", "learning_starts=300", "steps=303"},
        {"cartpole-ppo", "environments=33", "rollout.steps=16", "rollout.minibatches=2",
         "rollout.epochs=1", "steps=1056"},
        {"cartpole-pqn", "environments=520", "rollout.steps=2", "rollout.minibatches=1",
         "rollout.epochs=1", "steps=2080"}}) {
    for (const char* precision : {"precision=fp32", "precision=bf16"}) {
      words.emplace_back(precision);
      EXPECT_TRUE(learn(words, 3) == learn(words, 1)) << words[0] << ", " << precision;
      words.pop_back();
    }
  }
}

TEST(Threads, EachActWithACopyOfOnePolicy) {
  const EnvFactory make = built_in({.name = "cartpole"});
  Policy policy = Player(make, {.frames = {.stack = 2}}).agent.policy();
  const double expected = evaluate(policy, *make(), 20, 0).return_mean;
  std::array<double, 3> scores = {};
  std::vector<std::thread> threads;
  threads.reserve(scores.size());
  for (double& score : scores) {
    threads.emplace_back([&] {
      Policy copy = policy;
      score = evaluate(copy, *make(), 20, 0).return_mean;
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(scores, (std::array{expected, expected, expected}));
}

}  // namespace
}  // namespace qflint::test
