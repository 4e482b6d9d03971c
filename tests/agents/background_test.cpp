#include <cmath>
#include <future>
#include <set>
#include <thread>

#include "agents/transition_queue.h"
#include "support/allocations.h"
#include "support/messages.h"
#include "support/policies.h"
#include "support/realtime.h"
#include "support/toy_env.h"

namespace qflint::test {
namespace {

DqnSettings small_dqn() {
  return {.batch_size = 4, .network = {.hidden = {8}}, .compute = {.device = "cpu"}};
}

void wait_for_the_queue(const BackgroundLearner& learner) {
  while (learner.status().stored < learner.status().accepted) std::this_thread::yield();
}

/// Plays, and gives each transition to `also` too.
void play(BackgroundLearner& learner, Env& env, int steps, Agent* also = nullptr) {
  std::vector<float> seen;
  std::vector<std::uint8_t> mask;
  Step step = {.observation = {}, .terminated = true};
  for (int i = 0; i < steps; ++i) {
    if (step.terminated || step.truncated) step.observation = env.reset(i);
    seen.assign(step.observation.floats().begin(), step.observation.floats().end());
    mask.assign(step.observation.mask().begin(), step.observation.mask().end());
    const Observation observation = Observation(seen).with_mask(mask);
    const Action action = learner.act(observation);
    step = env.step(action);
    const Transition transition = {observation,     action,         step.reward, step.observation,
                                   step.terminated, step.truncated, step.rewards};
    ASSERT_TRUE(learner.step(transition));
    if (also != nullptr) also->step({&transition, 1});
  }
}

void expect_the_same_as_inline(Agent& agent, Agent& twin, Env& env) {
  BackgroundLearner learner(agent, {.publish_every = 7});
  const Policy follower = learner.policy();
  play(learner, env, 60, &twin);
  learner.stop();
  EXPECT_TRUE(bits_of(follower) == bits_of(twin.policy()));
  const BackgroundStatus status = learner.status();
  EXPECT_EQ(status.stored, 60);
  EXPECT_EQ(status.dropped, 0);
  EXPECT_GT(twin.counts().updates, 40);
  EXPECT_EQ(status.published, (twin.counts().updates + 6) / 7);
}

TEST(BackgroundThread, LearnsWhatADqnWouldHaveLearntInline) {
  ToyEnv env(true);
  Dqn agent(env.observation_space(), env.action_space(), small_dqn());
  Dqn twin(env.observation_space(), env.action_space(), small_dqn());
  expect_the_same_as_inline(agent, twin, env);
}

TEST(BackgroundThread, LearnsWhatATeamWouldHaveLearntInline) {
  const std::unique_ptr<Env> env = make_env({.name = "tennis"});
  const ActorCriticSettings settings = {.batch_size = 4,
                                        .normalise = true,
                                        .actor = {.hidden = {4}},
                                        .critic = {.hidden = {4}},
                                        .compute = {.device = "cpu"}};
  Maddpg agent(env->observation_space(), env->action_space(), settings);
  Maddpg twin(env->observation_space(), env->action_space(), settings);
  expect_the_same_as_inline(agent, twin, *env);
}

/// Steps that all look alike, so that only the queue can know where one is missing. A judge holds
/// the learner up within its first update.
TEST(BackgroundThread, CountsDropsAndCutsTheEpisodeAtEach) {
  std::promise<void> held;
  std::promise<void> released;
  bool holds = true;
  Goal goal = {.size = 1, .achieved = 0, .desired = 1, .match = Goal::Match::custom};
  goal.judge = [&](auto /*achieved*/, auto /*desired*/, std::span<float> rewards, auto /*wins*/) {
    std::ranges::fill(rewards, 0.0F);
    if (!std::exchange(holds, false)) return;
    held.set_value();
    released.get_future().wait();
  };
  DqnSettings settings = small_dqn();
  settings.learning_starts = 6;
  settings.replay.hindsight = Hindsight::final;
  Dqn agent({.shape = {2}, .goal = goal}, {2}, settings);
  const std::vector<float> seen = {0, 1};
  const Transition same = {seen, 0, 1, seen};

  BackgroundLearner learner(agent, {.queue = 8});
  for (int i = 1; i <= 6; ++i) ASSERT_TRUE(learner.step({seen, 0, 1, seen, i == 6}));
  held.get_future().wait();
  for (int i = 0; i < 10; ++i) {
    learner.act(seen);
    EXPECT_EQ(learner.step(same), i < 7);
  }
  released.set_value();
  wait_for_the_queue(learner);
  ASSERT_TRUE(learner.step(same));
  EXPECT_REFUSED(learner.step({seen, 0, NAN, seen}), "the reward is nan");
  ASSERT_TRUE(learner.step(same));
  ASSERT_TRUE(learner.step(same));
  learner.stop();
  EXPECT_EQ(learner.status().dropped, 3);
  EXPECT_EQ(agent.counts().steps, 16);
  EXPECT_EQ(agent.counts().episodes, 3);  // One ended, one cut by the drops and one by the refusal.
  EXPECT_FALSE(learner.step(same));
}

TEST(StartsEpisode, KeepsAWindowFromJoiningStepsThatLookAlike) {
  Replay replay({{1}}, {2}, {.gamma = 1, .replay = {.n_step = 3}});
  const std::vector<float> seen = {0};
  for (const float reward : {1, 2, 100, 200}) {
    replay.add({.observation = seen,
                .action = 0,
                .reward = reward,
                .next_observation = seen,
                .terminated = reward == 200,
                .starts_episode = reward == 100});
  }
  const std::vector<float>& returns = replay.sample().returns;
  EXPECT_EQ(std::set(returns.begin(), returns.end()), (std::set<float>{2, 3, 200, 300}));
}

TEST(BackgroundThread, KeepsTheLastGoodPolicyWhenLearningDiverges) {
  DqnSettings settings = small_dqn();
  settings.loss = Loss::squared;
  Dqn agent({{1}}, {2}, settings);
  BackgroundLearner learner(agent, {.publish_every = 1});
  const std::vector<float> seen = {1};
  for (int i = 0; i < 50; ++i) learner.step({seen, 0, i < 10 ? 1 : 3e38F, seen, true});
  EXPECT_THROW(learner.stop(), Error);
  EXPECT_TRUE(learner.status().failed);
  EXPECT_GT(learner.status().published, 0);
  EXPECT_TRUE(std::isfinite(learner.policy().values(seen)[0]));
}

TEST(BackgroundThread, ExploresWithinTheMaskAndTheBounds) {
  const std::vector<float> seen = {1};
  const std::vector<std::uint8_t> mask = {1, 0, 1, 1};
  Dqn dqn({{1}}, {4, true}, small_dqn());
  BackgroundLearner chooser(dqn);
  std::set<int> explored;
  std::set<int> chosen;
  for (int i = 0; i < 100; ++i) {
    explored.insert(chooser.act(Observation(seen).with_mask(mask)).index);
    chosen.insert(chooser.act(seen, {.explore = false}).index);
    chosen.insert(chooser.act(seen, {.epsilon = 0}).index);
  }
  EXPECT_EQ(explored, (std::set{0, 2, 3}));
  EXPECT_EQ(chosen.size(), 1U);

  Td3 td3({{1}}, {.low = {10}, .high = {30}}, {.compute = {.device = "cpu"}});
  BackgroundLearner steerer(td3, {.noise = 0.05});
  const float centre = steerer.act(seen, {.explore = false}).values[0];
  double squares = 0;
  for (int i = 0; i < 1000; ++i) squares += std::pow(steerer.act(seen).values[0] - centre, 2);
  EXPECT_NEAR(std::sqrt(squares / 1000), 0.5, 0.05);  // 4.5 standard errors.
}

TEST(BackgroundLearner, NeverAllocatesLocksOrCallsTheSystemAsItActs) {
  if (!watches_real_time()) GTEST_SKIP() << "this build cannot watch system calls";
  DqnSettings settings = small_dqn();
  settings.learning_starts = 1000;  // Allocations are counted on every thread.
  Dqn agent({.shape = {4}, .type = ElementType::text, .vocabulary = "a b"}, {2}, settings);
  BackgroundLearner learner(agent, {.queue = 2, .text_bytes = 5});
  const std::function<void()> work = [&] {
    for (int i = 0; i < 9; ++i) learner.step({"a b", learner.act("a b"), 1, "b a b", i == 4});
  };
  EXPECT_FALSE(makes_a_system_call(work));
  EXPECT_EQ(allocations_in(work), 0);
  EXPECT_EQ(locks_in(work), 0);
  EXPECT_REFUSED(learner.step({"a b a b", 0, 1, "a"}), "7 bytes, but text_bytes is 5");
}

TEST(BackgroundLearner, RefusesWhatItCannotServe) {
  DqnSettings settings = small_dqn();
  Dqn agent({{1000}}, {2}, settings);
  EXPECT_REFUSED(BackgroundLearner(agent, {.queue = 0}), "queue");
  EXPECT_REFUSED(BackgroundLearner(agent, {.queue = 1 << 20}), "the limit is 4");
  settings.environments = 2;
  Dqn several({{1}}, {2}, settings);
  EXPECT_REFUSED(BackgroundLearner{several}, "one environment, not 2");
}

TEST(TransitionQueue, CarriesEachTransitionWholeBetweenThreads) {
  constexpr int count = 2000;
  TransitionQueue queue(3, {{5}, ElementType::uint8}, 0, {4});
  std::jthread producer([&] {
    for (int i = 0; i < count; ++i) {
      const std::vector<std::uint8_t> frame(5, i % 256);
      while (!queue.push({frame, i, 0, Observation(frame).with_mask({frame.data(), 4})}))
        std::this_thread::yield();
    }
  });
  int wrong = 0;
  for (int i = 0; i < count; ++i, queue.pop()) {
    while (queue.front() == nullptr) std::this_thread::yield();
    const Transition& got = *queue.front();
    wrong += static_cast<int>(got.action.index != i || !got.observation.mask().empty() ||
                              std::ranges::count(got.observation.pixels(), i % 256) != 5 ||
                              std::ranges::count(got.next_observation.mask(), i % 256) != 4);
  }
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace qflint::test
