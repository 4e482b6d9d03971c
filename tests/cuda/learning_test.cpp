#include <array>

#include "gpu.h"
#include "qflint/dqn.hpp"

namespace qflint::test {
namespace {

using CudaLearning = GpuTest;

/// A corridor of four cells. Leaving it to the right pays 1, and to the left 0.1. So in the first
/// cell, only values that have been bootstrapped three times can outbid the nearer exit.
TEST_F(CudaLearning, DqnLearnsTheValuesOfACorridor) {
  constexpr int cells = 4;
  constexpr int right = 1;
  const auto view = [](int cell) {
    std::array<float, cells> one_hot = {};
    if (cell >= 0 && cell < cells) one_hot[cell] = 1;
    return one_hot;
  };
  Dqn agent({.shape = {cells}}, {.count = 2},
            {.gamma = 0.8,
             .batch_size = 16,
             .network = {.hidden = {16}},
             .optimizer = {.learning_rate = 0.01},
             .target = {.every = 20},
             .epsilon = {.end = 0.5, .duration = 200},
             .replay = {.capacity = 1000},
             .compute = {.device = "cuda"}});
  ASSERT_TRUE(agent.device().starts_with("cuda:0"));

  for (int step = 0, cell = 1; step < 400; ++step) {
    const auto here = view(cell);
    const Action action = agent.act(here);
    cell += action.index == right ? 1 : -1;
    const auto there = view(cell);
    const bool left_corridor = cell < 0 || cell == cells;
    agent.step({here, action, cell == cells ? 1 : cell < 0 ? 0.1F : 0, there, left_corridor});
    if (left_corridor) cell = step % cells;
  }

  Policy policy = agent.policy();
  float value = 1;
  for (int cell = cells - 1; cell >= 0; --cell, value *= 0.8F) {
    const auto here = view(cell);
    EXPECT_EQ(agent.act(here, {.explore = false}).index, right) << cell;
    EXPECT_NEAR(policy.values(here)[right], value, 0.05) << cell;
  }
}

}  // namespace
}  // namespace qflint::test
