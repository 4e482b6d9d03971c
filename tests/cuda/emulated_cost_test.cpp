// What an update asks of the CUDA runtime, as the emulator counts it.
#include <cuda_runtime.h>

#include <vector>

#include "gpu.h"
#include "qflint/actor_critic.hpp"
#include "qflint/dqn.hpp"
#include "simt/simt.h"

namespace qflint::test {
namespace {

const ObservationSpace eight_values = {.shape = {8}};
const std::vector<float> zeros(8);

/// The calls of the first step that learns, which must make `updates` updates. Its nodes are those
/// that a step with no update lacks.
simt::Counts calls_of_first_round(Agent& agent, const Transition& transition, int updates) {
  simt::Counts counts;
  int to_store = 0;
  while (agent.counts().updates == 0) {
    to_store = counts.graph_nodes;
    simt::take_counts();
    agent.step({&transition, 1});
    counts = simt::take_counts();
  }
  counts.graph_nodes -= to_store;
  EXPECT_EQ(agent.counts().updates, updates);
  EXPECT_GT(agent.stats().loss, 0);
  EXPECT_EQ(counts.graph_launches, 1);
  EXPECT_EQ(counts.synchronisations, 0);
  EXPECT_EQ(counts.allocations, 0);
  testing::Test::RecordProperty("graph_nodes", counts.graph_nodes);
  return counts;
}

simt::Counts calls_to_learn(const ObservationSpace& space, const Observation& observation,
                            int actions, DqnSettings settings) {
  const simt::Configured h100({.multiprocessors = 132});
  settings.replay.capacity = 200;
  settings.compute.device = "cuda";
  Dqn agent(space, {.count = actions}, settings);
  return calls_of_first_round(agent, {observation, 0, 1, observation}, settings.updates);
}

TEST(CudaCost, AnMlpUpdateIsSixNodesAtAnyDepth) {
  EXPECT_EQ(calls_to_learn(eight_values, zeros, 4, {}).graph_nodes, 6);
  const DqnSettings deep = {.double_q = true, .network = {.hidden = {9, 8, 7, 6}}};
  EXPECT_EQ(calls_to_learn(eight_values, zeros, 4, deep).graph_nodes, 6);
}

TEST(CudaCost, ActorsAndCriticsRunSideBySide) {
  const auto nodes = [](ActorCritic::Algorithm algorithm, int agents) {
    ActorCritic agent(algorithm, {.shape = {8}, .agents = std::vector(agents, 8 / agents)},
                      {.low = {0, 0}, .high = {1, 1}, .agents = std::vector(agents, 2 / agents)},
                      {.batch_size = 4,
                       .actor = {.hidden = {256, 128}},
                       .critic = {.hidden = {256, 128}},
                       .replay = {.capacity = 200},
                       .compute = {.device = "cuda"}});
    const std::vector<float> action(2);
    return calls_of_first_round(agent, {zeros, action, 1, zeros}, 1).graph_nodes;
  };
  EXPECT_EQ(nodes(ActorCritic::Algorithm::ddpg, 1), 15);
  EXPECT_EQ(nodes(ActorCritic::Algorithm::maddpg, 2), 16);  // One leaves out absent agents.
  EXPECT_EQ(nodes(ActorCritic::Algorithm::sac, 1), 19);
}

/// Plays until the replay has wrapped round. Learning is due at every step.
void expect_one_launch_each(Agent& agent) {
  const std::vector<Observation> observations(agent.environments(), zeros);
  std::vector<Action> actions(observations.size());
  std::vector<Transition> transitions;
  for (int step = 0; step < 8; ++step) {
    simt::take_counts();
    agent.act(observations, actions, {.epsilon = 0});
    const simt::Counts acting = simt::take_counts();
    EXPECT_EQ(acting, (simt::Counts{.graph_launches = 1,
                                    .graph_nodes = 2,
                                    .uploads = 1,
                                    .downloads = 1,
                                    .synchronisations = 1}));

    transitions.clear();
    for (const Action& action : actions) transitions.push_back({zeros, action, 1, zeros});
    const bool learnt_before = agent.counts().updates > 0;
    agent.step(transitions);
    const simt::Counts storing = simt::take_counts();
    if (!learnt_before) continue;
    // The second upload is of the counts.
    EXPECT_EQ(storing, (simt::Counts{
                           .graph_launches = 1, .graph_nodes = storing.graph_nodes, .uploads = 2}));
  }
  EXPECT_GE(agent.counts().updates, 6);
}

TEST(CudaCost, ActingAndStoringTakeOneLaunchEachHoweverManyTheEnvironments) {
  for (const int environments : {4, 256}) {
    for (const Sampler sampler : {Sampler::uniform, Sampler::proportional}) {
      SCOPED_TRACE(environments);
      const auto settle = [&](auto settings) {
        settings.environments = settings.learn_every = environments;
        settings.batch_size = 2;
        settings.replay.capacity = 5 * environments;
        settings.replay.sampler = sampler;
        settings.replay.beta = {.start = 0.4, .end = 1, .duration = 10'000};
        settings.compute.device = "cuda";
        return settings;
      };
      Dqn dqn(eight_values, {.count = 4}, settle(DqnSettings{.network = {.hidden = {8}}}));
      ActorCritic team(
          ActorCritic::Algorithm::maddpg, {.shape = {8}, .agents = {4, 4}},
          {.low = {0, 0}, .high = {1, 1}, .agents = {1, 1}},
          settle(ActorCriticSettings{.actor = {.hidden = {8}}, .critic = {.hidden = {8}}}));
      expect_one_launch_each(dqn);
      expect_one_launch_each(team);
    }
  }
}

TEST(CudaCost, TheUpdatesThatAreDueAreOneLaunch) {
  const simt::Counts one = calls_to_learn(eight_values, zeros, 4, {});
  const simt::Counts five = calls_to_learn(eight_values, zeros, 4, {.updates = 5});
  EXPECT_EQ(five.graph_nodes, 5 * one.graph_nodes);
  EXPECT_EQ(five.kernel_launches, one.kernel_launches);
  EXPECT_EQ(five.uploads, one.uploads);
}

TEST(CudaCost, TheUpdatesThatAreDueOfAnActorCriticAreOneLaunch) {
  using enum ActorCritic::Algorithm;
  const std::vector<float> action(2);
  for (const ActorCritic::Algorithm algorithm : {maddpg, ddpg, td3, sac}) {
    const auto calls = [&](int updates) {
      const int agents = algorithm == maddpg ? 2 : 1;
      ActorCritic agent(algorithm, {.shape = {8}, .agents = std::vector(agents, 8 / agents)},
                        {.low = {0, 0}, .high = {1, 1}, .agents = std::vector(agents, 2 / agents)},
                        {.batch_size = 4,
                         .updates = updates,
                         .normalise = true,
                         .actor = {.hidden = {8}},
                         .critic = {.hidden = {8}},
                         .replay = {.capacity = 200, .sampler = Sampler::proportional},
                         .compute = {.device = "cuda"}});
      return calls_of_first_round(agent, {zeros, action, 1, zeros}, updates);
    };
    const simt::Counts two = calls(2);  // A whole period of TD3.
    const simt::Counts six = calls(6);
    constexpr int to_prepare = 3;
    EXPECT_EQ(six.graph_nodes - to_prepare, 3 * (two.graph_nodes - to_prepare));
    EXPECT_EQ(six.kernel_launches, two.kernel_launches);
    EXPECT_EQ(six.uploads, two.uploads);
  }
}

/// Beta, taking the changed slots, resetting their priorities, and updating the batch's.
TEST(CudaCost, PrioritiesStayInTheGraph) {
  const int plain = calls_to_learn(eight_values, zeros, 4, {}).graph_nodes;
  const DqnSettings prioritised = {.replay = {.n_step = 3, .sampler = Sampler::proportional}};
  EXPECT_EQ(calls_to_learn(eight_values, zeros, 4, prioritised).graph_nodes, plain + 4);
}

/// With a batch of 2 for 32, which changes the size of each grid but not their number.
TEST(CudaCost, ANatureUpdateIsAtMost40Nodes) {
  const std::vector<std::uint8_t> frame(84 * 84, 100);
  const DqnSettings nature = {
      .double_q = true,
      .batch_size = 2,
      .network = {.convolutions = {{32, {8}, {4}}, {64, {4}, {2}}, {64, {3}, {1}}},
                  .hidden = {512}},
      .frames = {.stack = 4}};
  const ObservationSpace frames = {.shape = {84, 84}, .type = ElementType::uint8};
  EXPECT_LE(calls_to_learn(frames, frame, 6, nature).graph_nodes, 40);
}

TEST(CudaCost, TextTakesTheSameNodesAtAnyLength) {
  const auto nodes = [](int words) {
    const ObservationSpace text = {.shape = {words}, .type = ElementType::text, .vocabulary = "go"};
    const DqnSettings reader = {.batch_size = 2,
                                .network = {.hidden = {8}, .embedding = 3, .lstm = 5}};
    return calls_to_learn(text, "go go go", 4, reader).graph_nodes;
  };
  EXPECT_EQ(nodes(30), nodes(3));
  EXPECT_LE(nodes(30), 20);
}

TEST(CudaCost, AReplayThatCannotFitIsRefusedWithItsSize) {
  const simt::Configured small({.memory_bytes = 50'000'000});
  const std::string message = error_of([] {
    Dqn({.shape = {1'000'000}, .type = ElementType::uint8}, {.count = 2},
        {.batch_size = 1,
         .network = {.hidden = {}},
         .replay = {.capacity = 3000},
         .compute = {.device = "cuda"}});
  });
  EXPECT_PRED_FORMAT2(testing::IsSubstring, " GB, but cuda:0 has", message);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "needs 3", message);
}

TEST(CudaCost, AnotherGpuIsLeftAlone) {
  const simt::Configured two({.gpus = 2});
  kernels::open_cuda_device(1, false)->synchronize();
  EXPECT_TRUE(simt::has_context(1));
  EXPECT_FALSE(simt::has_context(0));

  ASSERT_EQ(cudaSetDevice(0), cudaSuccess);
  kernels::open_cuda_device(1, false)->synchronize();
  int current = -1;
  ASSERT_EQ(cudaGetDevice(&current), cudaSuccess);
  EXPECT_EQ(current, 0);
}

}  // namespace
}  // namespace qflint::test
