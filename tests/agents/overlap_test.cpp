#include <gtest/gtest.h>

#include "agents/noise_env.h"
#include "policy/model.h"
#include "qflint/qflint.hpp"
#include "support/temporary_folder.h"

namespace qflint::test {
namespace {

const ObservationSpace sensed = {{3}};
const ActionSpace pushes = {.low = {-1}, .high = {1}};

Td3 make(bool overlap) {
  return {sensed,
          pushes,
          {.batch_size = 4,
           .updates = 3,
           .actor = {.hidden = {8}},
           .critic = {.hidden = {8}},
           .target = {.tau = 0.1, .every = 2, .unit = Unit::steps},
           .replay = {.capacity = 100, .sampler = Sampler::proportional},
           .compute = {"cpu"},
           .overlap = overlap}};
}

std::vector<Transition> noise_steps(Env& env) {
  static const std::vector<float> push = {0.5F};
  std::vector<Transition> steps;
  Observation observation = env.reset(0);
  for (int i = 0; i < 20; ++i) {
    const Step step = env.step(push);
    steps.push_back({observation, push, step.reward, step.observation});
    observation = step.observation;
  }
  return steps;
}

float action_of(Agent& agent, const Observation& observation) {
  return agent.act(observation, {.explore = false}).values[0];
}

TEST(Overlap, LearnsTheSameAndActsOneRoundBehind) {
  const auto env = make_noise(sensed, pushes);
  Td3 plain = make(false);
  Td3 overlapped = make(true);
  for (const Transition& step : noise_steps(*env)) {
    const float before = action_of(plain, step.next_observation);
    plain.step({&step, 1});
    overlapped.step({&step, 1});
    EXPECT_EQ(action_of(overlapped, step.next_observation), before);
    EXPECT_EQ(overlapped.counts().updates, plain.counts().updates);
  }
  EXPECT_GT(plain.counts().updates, 30);
}

TEST(Overlap, LosesNoUpdateToACheckpointOrToStepsWithoutActing) {
  const auto env = make_noise(sensed, pushes);
  const std::vector<Transition> steps = noise_steps(*env);
  Td3 plain = make(false);
  Td3 overlapped = make(true);
  for (const Transition& step : steps) {
    plain.step({&step, 1});
    overlapped.step({&step, 1});
  }
  EXPECT_EQ(overlapped.counts().updates, plain.counts().updates - 3);

  const TemporaryFolder folder;
  overlapped.save(folder / "agent");
  const std::unique_ptr<Agent> loaded = Agent::load(folder / "agent", {.compute = {"cpu"}});
  loaded->learn();
  plain.learn();
  EXPECT_EQ(loaded->counts().updates, plain.counts().updates);
  EXPECT_EQ(action_of(*loaded, steps[0].observation), action_of(plain, steps[0].observation));
}

}  // namespace
}  // namespace qflint::test
