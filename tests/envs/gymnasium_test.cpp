// The fixtures come from tests/oracles/gymnasium_trajectories.py, which gives their format.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>
#include <string>

#include "envs/acrobot.h"
#include "envs/cartpole.h"
#include "envs/mountaincar.h"

namespace qflint::envs {
namespace {

template <class Task>
using StateValues = std::array<double, sizeof(typename Task::State) / sizeof(double)>;

/// Only an episode's first state is copied, so errors would build up along it.
template <class Task>
void repeat_trajectories(const std::string& name) {
  std::ifstream file(QFLINT_FIXTURES "/gymnasium/" + name + ".txt");
  std::string word;
  ASSERT_TRUE(std::getline(file, word));
  Task env;
  int terminations = 0;
  int truncations = 0;
  for (int episode = 0, steps = 0; file >> word >> steps; ++episode) {
    StateValues<Task> start{};
    for (double& value : start) file >> value;
    env.reset({});
    env.state() = std::bit_cast<typename Task::State>(start);

    for (int i = 0; i < steps; ++i) {
      SCOPED_TRACE(testing::Message() << "episode " << episode << ", step " << i);
      int action = 0;
      Step expected;
      ASSERT_TRUE(file >> action >> expected.reward >> expected.terminated >> expected.truncated);
      const Step step = env.step(action);
      ASSERT_EQ(step.reward, expected.reward);
      ASSERT_EQ(step.terminated, expected.terminated);
      ASSERT_EQ(step.truncated, expected.truncated);
      for (const float value : step.observation.floats()) {
        double printed = 0;  // To seven digits.
        ASSERT_TRUE(file >> printed);
        ASSERT_NEAR(value, printed, 1e-6 * std::max(std::abs(printed), 0.01));
      }
      terminations += static_cast<int>(step.terminated);
      truncations += static_cast<int>(step.truncated);
    }
  }
  EXPECT_TRUE(file.eof());
  EXPECT_GT(terminations, 0);
  EXPECT_GT(truncations, 0);
}

TEST(Gymnasium, CartPoleTrajectories) { repeat_trajectories<CartPole>("cartpole"); }
TEST(Gymnasium, AcrobotTrajectories) { repeat_trajectories<Acrobot>("acrobot"); }
TEST(Gymnasium, MountainCarTrajectories) { repeat_trajectories<MountainCar>("mountaincar"); }

/// Kolmogorov and Smirnov's test: 2.5 / sqrt(n) is exceeded about once in 100,000 trials.
template <class Task>
void expect_uniform_start(std::size_t index, double low, double high) {
  constexpr int count = 4000;
  Task env;
  std::vector<double> values;
  for (int i = 0; i < count; ++i) {
    env.reset({});
    values.push_back(std::bit_cast<StateValues<Task>>(env.state())[index]);
  }
  std::ranges::sort(values);
  EXPECT_GE(values.front(), low);
  EXPECT_LE(values.back(), high);
  for (int i = 0; i < count; ++i) {
    ASSERT_NEAR((values[i] - low) / (high - low), (i + 0.5) / count, 2.5 / std::sqrt(count));
  }
}

TEST(Gymnasium, StartDistributions) {
  for (std::size_t index = 0; index < 4; ++index) {
    expect_uniform_start<CartPole>(index, -0.05, 0.05);
    expect_uniform_start<Acrobot>(index, -0.1, 0.1);
  }
  expect_uniform_start<MountainCar>(0, -0.6, -0.4);

  MountainCar car;
  car.reset(0);
  car.step(2);
  EXPECT_EQ(car.reset({}).floats()[1], 0);
}

}  // namespace
}  // namespace qflint::envs
