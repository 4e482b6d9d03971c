// The fixtures come from tests/oracles/gymnasium_trajectories.py, which gives their format.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>
#include <numbers>
#include <string>

#include "envs/acrobot.h"
#include "envs/cartpole.h"
#include "envs/mountaincar.h"
#include "envs/pendulum.h"
#include "envs/spread.h"

namespace qflint::envs {
namespace {

template <class Task>
using StateValues = std::array<double, sizeof(typename Task::State) / sizeof(double)>;

/// The next value of the file was printed to seven digits.
void expect_printed(std::istream& file, float value) {
  double printed = 0;
  ASSERT_TRUE(file >> printed);
  ASSERT_NEAR(value, printed, 1e-6 * std::max(std::abs(printed), 0.01));
}

void repeat_step(std::istream& file, Env& env, Step& step) {
  std::vector<float> values(env.action_space().low.size());
  Action action = values;
  if (values.empty()) file >> action.index;
  for (float& value : values) file >> value;
  ASSERT_TRUE(file);
  step = env.step(action);
  if (step.rewards.empty()) expect_printed(file, step.reward);
  for (const float reward : step.rewards) expect_printed(file, reward);
  Step expected;
  ASSERT_TRUE(file >> expected.terminated >> expected.truncated);
  ASSERT_EQ(step.terminated, expected.terminated);
  ASSERT_EQ(step.truncated, expected.truncated);
  for (const float value : step.observation.floats()) expect_printed(file, value);
}

/// Only an episode's first state is copied, so errors would build up along it.
template <class Task>
void repeat_trajectories(const std::string& name, bool terminates = true) {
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
      Step step;
      ASSERT_NO_FATAL_FAILURE(repeat_step(file, env, step));
      terminations += static_cast<int>(step.terminated);
      truncations += static_cast<int>(step.truncated);
    }
  }
  EXPECT_TRUE(file.eof());
  EXPECT_EQ(terminations > 0, terminates);
  EXPECT_GT(truncations, 0);
}

TEST(Gymnasium, CartPoleTrajectories) { repeat_trajectories<CartPole>("cartpole"); }
TEST(Gymnasium, AcrobotTrajectories) { repeat_trajectories<Acrobot>("acrobot"); }
TEST(Gymnasium, MountainCarTrajectories) { repeat_trajectories<MountainCar>("mountaincar"); }
TEST(Gymnasium, PendulumTrajectories) {
  repeat_trajectories<Pendulum>("pendulum", /*terminates=*/false);
}
TEST(Gymnasium, SpreadTrajectories) { repeat_trajectories<Spread>("spread", /*terminates=*/false); }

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
  expect_uniform_start<Pendulum>(0, -std::numbers::pi, std::numbers::pi);
  expect_uniform_start<Pendulum>(1, -1, 1);
  for (const std::size_t index : {0, 1, 4, 5, 12, 13, 16, 17})
    expect_uniform_start<Spread>(index, -1, 1);

  MountainCar car;
  car.reset(0);
  car.step(2);
  EXPECT_EQ(car.reset({}).floats()[1], 0);
}

}  // namespace
}  // namespace qflint::envs
