// What an update asks of the CUDA runtime, as the emulator counts it.
#include <vector>

#include "gpu.h"
#include "qflint/dqn.hpp"
#include "simt/simt.h"

namespace qflint::test {
namespace {

const ObservationSpace eight_values = {.shape = {8}};
const std::vector<float> zeros(8);

/// The calls of the first step that learns.
simt::Counts calls_to_learn(const ObservationSpace& space, const Observation& observation,
                            int actions, DqnSettings settings) {
  const simt::Configured h100({.multiprocessors = 132});
  settings.replay.capacity = 200;
  settings.compute.device = "cuda";
  Dqn agent(space, {.count = actions}, settings);
  while (agent.counts().updates == 0) {
    simt::take_counts();
    agent.step({observation, 0, 1, observation});
  }
  const simt::Counts counts = simt::take_counts();
  EXPECT_EQ(agent.counts().updates, settings.updates);
  EXPECT_GT(agent.stats().loss, 0);
  EXPECT_EQ(counts.graph_launches, 1);
  EXPECT_EQ(counts.synchronisations, 0);
  EXPECT_EQ(counts.allocations, 0);
  testing::Test::RecordProperty("graph_nodes", counts.graph_nodes);
  return counts;
}

TEST(CudaCost, AnMlpUpdateIsAtMost12Nodes) {
  EXPECT_LE(calls_to_learn(eight_values, zeros, 4, {}).graph_nodes, 12);
}

TEST(CudaCost, TheUpdatesThatAreDueAreOneLaunch) {
  const simt::Counts one = calls_to_learn(eight_values, zeros, 4, {});
  const simt::Counts five = calls_to_learn(eight_values, zeros, 4, {.updates = 5});
  EXPECT_EQ(five.graph_nodes, 5 * one.graph_nodes);
  EXPECT_EQ(five.kernel_launches, one.kernel_launches);
  EXPECT_EQ(five.copies, one.copies);
}

TEST(CudaCost, PrioritiesStayInTheGraph) {
  const int plain = calls_to_learn(eight_values, zeros, 4, {}).graph_nodes;
  const DqnSettings prioritised = {.replay = {.n_step = 3, .sampler = Sampler::proportional}};
  EXPECT_EQ(calls_to_learn(eight_values, zeros, 4, prioritised).graph_nodes, plain + 1);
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

}  // namespace
}  // namespace qflint::test
