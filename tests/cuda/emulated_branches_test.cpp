// Whole agents whose networks run on branches, and beside the host.
#include <future>

#include "agents/noise_env.h"
#include "gpu.h"
#include "policy/model.h"
#include "qflint/qflint.hpp"
#include "simt/simt.h"

namespace qflint::test {
namespace {

/// After a few updates on noise.
std::vector<float> weights_learnt(Agent& agent) {
  const auto env = make_noise(agent.observation_space(), agent.action_space());
  Observation seen = env->reset(0);
  while (agent.counts().updates < 3) {
    const Action action = agent.act(seen, {.epsilon = 1});
    const Step step = env->step(action);
    const Transition transition = {seen, action, step.reward, step.observation};
    agent.step({&transition, 1});
    seen = step.observation;
  }
  std::vector<float> weights;
  for (const Tensor& tensor : model_of(agent.policy())->tensors()) {
    weights.insert(weights.end(), tensor.values.begin(), tensor.values.end());
  }
  return weights;
}

/// Making the agent compares it with the CPU, and the two seeds swap which launches are reversed.
template <class Make>
void expect_branches_in_any_order(const Make& make) {
  std::vector<std::vector<float>> results;
  for (const std::uint64_t seed : {1, 2}) {
    const simt::Configured order({.seed = seed});
    auto agent = make();
    results.push_back(weights_learnt(agent));
    simt::take_counts();
    agent.learn();
    EXPECT_LT(simt::longest_chain(), simt::take_counts().graph_nodes);
  }
  EXPECT_TRUE(results[0] == results[1]);
}

DqnSettings double_dqn(const NetworkSettings& network) {
  return {.double_q = true,
          .batch_size = 3,
          .network = network,
          .replay = {.capacity = 50},
          .compute = {"cuda"}};
}

TEST(CudaOverlap, ImagesThroughEveryKindOfLayer) {
  const LayerSettings same = {
      .kind = "conv", .filters = 4, .kernel = {3}, .padding = Padding::same};
  const NetworkSettings network = {
      .dueling = true,
      .layers = {same,
                 {.kind = "max_pool", .kernel = {2}},
                 {.kind = "residual", .layers = {{"gelu"}, same, {"layer_norm"}}},
                 {.kind = "dense", .units = 5},
                 {"tanh"}},
      .dueling_hidden = 4};
  expect_branches_in_any_order([&] {
    return Dqn({{6, 6, 3}, ElementType::uint8}, {3}, double_dqn(network));
  });
}

TEST(CudaOverlap, Text) {
  const ObservationSpace text = {.shape = {4}, .type = ElementType::text, .vocabulary = "a b c"};
  const NetworkSettings network = {.hidden = {4}, .embedding = 3, .lstm = 5, .factored = true};
  expect_branches_in_any_order([&] {
    return Dqn(text, {.count = 6, .factors = {2, 3}}, double_dqn(network));
  });
}

TEST(CudaOverlap, TwinCriticsWithLayerNorm) {
  const RoleSettings role = {.hidden = {5, 4}, .layer_norm = true};
  expect_branches_in_any_order([&] {
    return Sac({{3}}, {.low = {0}, .high = {1}},
               {.batch_size = 3,
                .actor = role,
                .critic = role,
                .replay = {.capacity = 50},
                .compute = {"cuda"}});
  });
}

TEST(CudaOverlap, AnUpdateIsLeftRunningWhenActingReturns) {
  const std::vector<float> zeros(4);
  for (const bool overlap : {false, true}) {
    Dqn agent({{4}}, {2}, {.batch_size = 2, .compute = {"cuda"}, .overlap = overlap});
    const Transition transition = {zeros, 0, 1, zeros};
    for (int i = 0; i < 8; ++i) agent.step({&transition, 1});
    const std::int64_t updates = agent.counts().updates;
    simt::take_counts();
    agent.act(zeros, {.epsilon = 0});
    EXPECT_EQ(simt::take_counts().synchronisations, 1);
    EXPECT_EQ(simt::is_busy(), overlap);
    EXPECT_EQ(agent.counts().updates, updates + (overlap ? 1 : 0));
  }
}

TEST(CudaOverlap, SeedsThatShareAGpuLearnAsTheyDoAlone) {
  const auto learn = [](int seed) {
    DqnSettings settings = double_dqn({.hidden = {4}, .dueling = true});
    settings.seed = seed;
    Dqn agent({{4}}, {2}, settings);
    return weights_learnt(agent);
  };
  std::vector<std::future<std::vector<float>>> runs(3);
  for (int seed = 0; seed < 3; ++seed) runs[seed] = std::async(std::launch::async, learn, seed);
  for (const auto& run : runs) run.wait();
  for (int seed = 0; seed < 3; ++seed) EXPECT_TRUE(runs[seed].get() == learn(seed)) << seed;
}

/// With the least, not even the state fits; with the most, nearly all the weights do.
TEST(CudaRecurrent, PassesItsCasesWithAnyAmountOfSharedMemory) {
  for (const std::size_t bytes : {200, 2000, 227 << 10}) {
    const simt::Configured chip({.shared_bytes = bytes});
    expect_cases_pass(*kernels::open_cuda_device(0, false), "recurrent");
  }
}

}  // namespace
}  // namespace qflint::test
